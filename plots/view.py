"""What a user asks to see. Light to import, so that the command's help can name the kinds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from banditgrid.core.errors import QueryError
from banditgrid.core.names import nearest

Kind = Literal[
    "curves", "heatmap", "study", "arms", "regret", "comparison", "designs", "endings", "shares", "power", "run"
]

MIN_WIDTH, MAX_WIDTH = 280, 2400
MIN_HEIGHT, MAX_HEIGHT = 60, 1600
MOST_METRICS = 6


@dataclass(frozen=True)
class View:
    """The choice of a plot. Whatever is left as None is chosen to fit the experiment."""

    kind: Kind | None = None
    metric: str | Sequence[str] | None = None
    """Several give a panel each."""
    agent: str | None = None
    filters: Sequence[str] = ()
    x: str | None = None
    y: str | None = None
    facet: str | None = None
    run: int = 0
    log: bool | None = None
    width: int = 720
    height: int | None = None
    """Of one panel."""
    log_y: bool = False
    percentiles: bool = False
    lai_robbins: bool | None = None
    title: str | None = None
    """Empty text gives none, as for the other three."""
    subtitle: str | None = None
    x_label: str | None = None
    y_label: str | None = None

    @property
    def metrics(self) -> list[str]:
        given = [self.metric] if isinstance(self.metric, str) else self.metric or ()
        return list(dict.fromkeys(name.strip() for names in given for name in names.split(",") if name))

    def __post_init__(self) -> None:
        if self.kind is not None:
            check_choice("kind", self.kind, get_args(Kind))
        if not MIN_WIDTH <= self.width <= MAX_WIDTH:
            raise QueryError(f"a plot's width is from {MIN_WIDTH} to {MAX_WIDTH} pixels, not {self.width}")
        if self.height is not None and not MIN_HEIGHT <= self.height <= MAX_HEIGHT:
            raise QueryError(f"a panel's height is from {MIN_HEIGHT} to {MAX_HEIGHT} pixels, not {self.height}")
        if len(self.metrics) > MOST_METRICS:
            raise QueryError(f"{len(self.metrics)} metrics pass the limit of {MOST_METRICS} in one plot")


def check_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise QueryError(f"{option} cannot be {value[:40]!r} here; {nearest(value, choices, what='choices')}")
