"""What a user asks to see. Light to import, so that the command's help can name the kinds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["curves", "heatmap", "study", "arms", "regret", "comparison"]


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
