"""The example specs that ship with the package, by name."""

from pathlib import Path

from banditgrid.core.errors import BanditgridError
from banditgrid.core.names import nearest

_FOLDER = Path(__file__).parent


def names() -> list[str]:
    """Every example, with the quickest one to start from first."""
    return sorted((path.stem for path in _FOLDER.glob("*.yaml")), key=lambda name: (name != "testbed", name))


def text(name: str) -> str:
    """An example's YAML, comments included."""
    if name not in names():
        raise BanditgridError(f"there is no example {name!r}; {nearest(name, names(), what='examples')}")
    return (_FOLDER / f"{name}.yaml").read_text(encoding="utf-8")
