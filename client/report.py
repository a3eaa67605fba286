"""A finished report."""

import html
import os
from pathlib import Path


class Report(str):
    """The text of an HTML page that needs no other file, no network and no script."""

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, so that its styles and the notebook's leave each other alone.
        return f'<iframe sandbox srcdoc="{html.escape(self)}" style="width: 100%; height: 40em; border: 0"></iframe>'
