"""What a user asks to see. Light to import, so that the command's help can name the kinds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from banditgrid.core.errors import QueryError
from banditgrid.core.names import nearest

Kind = Literal["curves", "heatmap", "study", "arms", "regret", "comparison", "designs", "endings", "shares", "power"]

MIN_WIDTH, MAX_WIDTH = 280, 2400


@dataclass(frozen=True)
class View:
    """The choice of a plot. Whatever is left as None is chosen to fit the experiment."""

    kind: Kind | None = None
    metric: str | None = None
    agent: str | None = None
    filters: Sequence[str] = ()
    x: str | None = None
    y: str | None = None
    facet: str | None = None
    run: int = 0
    log: bool | None = None
    width: int = 720

    def __post_init__(self) -> None:
        if self.kind is not None:
            check_choice("kind", self.kind, get_args(Kind))
        if not MIN_WIDTH <= self.width <= MAX_WIDTH:
            raise QueryError(f"a plot's width is from {MIN_WIDTH} to {MAX_WIDTH} pixels, not {self.width}")


def check_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise QueryError(f"{option} cannot be {value[:40]!r} here; {nearest(value, choices, what='choices')}")
