"""A finished plot, and the files that it can become."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast, get_args

from banditgrid.core.errors import QueryError
from banditgrid.plots.chart import Chart
from banditgrid.plots.convert import PIXEL_RATIO, convert
from banditgrid.plots.restyling import composable
from banditgrid.plots.view import check_choice

if TYPE_CHECKING:
    import altair

Format = Literal["png", "svg", "pdf", "json"]


class Figure:
    """A Vega-Lite chart that holds its own data, so it draws without a network."""

    def __init__(self, chart: Chart) -> None:
        self._chart = chart

    @property
    def notes(self) -> list[str]:
        """What the figure leaves out, as its subtitle says."""
        return list(self._chart["usermeta"]["notes"])

    def to_dict(self) -> Chart:
        """The Vega-Lite specification."""
        return self._chart

    def to_altair(self) -> "altair.TopLevelMixin":
        """An Altair chart, to restyle, to put beside or below others, or to draw over if it has one panel."""
        import altair  # most of a second, which no other use of a figure needs

        return altair.Chart.from_dict(composable(json.loads(self.render("json"))))

    def render(self, format: Format) -> bytes:
        """The bytes of a file."""
        check_choice("format", format, get_args(Format))
        if format == "json":
            return json.dumps(self._chart, separators=(",", ":"), allow_nan=False).encode()
        return convert(self._chart, format)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the figure in the format that the file's suffix names."""
        file = Path(path)
        format = file.suffix.lower().removeprefix(".")
        if format not in get_args(Format):
            raise QueryError(f"cannot save a plot as {file.name!r}: end the name in .png, .svg, .pdf or .json")
        file.write_bytes(self.render(cast(Format, format)))

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        # A picture needs no script, so it also shows offline and wherever a saved notebook is viewed.
        png = self.render("png")
        return png, {"width": int.from_bytes(png[16:20]) // PIXEL_RATIO}
