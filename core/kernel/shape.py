"""All that a kernel's code depends on. A loop is written from this alone, so equal shapes can share a kernel."""

from dataclasses import dataclass, field
from functools import cached_property

from banditgrid.core.kernel.layout import Layout
from banditgrid.core.planning.dataset import Facts
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.patterns import Pattern, patterns_of
from banditgrid.core.planning.variants import Variant
from banditgrid.core.results.outcomes import Outcome
from banditgrid.core.spec.model import Spec


@dataclass(frozen=True)
class Shape:
    spec: Spec = field(compare=False)
    """As `Blanks` gives it, like the `key` that stands for it here."""
    key: tuple[type, str, str]
    variant: Variant
    outcomes: tuple[Outcome, ...]
    compared: bool
    decides: bool
    """Some agent of the experiment can stop, or it has looks."""
    most_arms: int
    waiting: int
    """The most pulls, or in a trial looks, whose rewards are kept for later."""
    restart_ring: int
    """The most rewards of each arm that are kept to detect a change."""
    most_looks: int = 0
    most_features: int = 0
    facts: Facts | None = field(default=None, hash=False)
    """Of the bandit's table."""

    @cached_property
    def lineup(self) -> Lineup:
        return Lineup(self.spec.bandit, self.facts)

    @cached_property
    def patterns(self) -> list[Pattern]:
        return patterns_of(self.lineup)

    def layout(self, points: int) -> Layout:
        return Layout(self.outcomes, {"step": points, "arm": self.most_arms}, self.compared)
