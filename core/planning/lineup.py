"""A bandit's arms as lists of templates, and what they can pay."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from banditgrid.core.errors import Location, SpecError
from banditgrid.core.spec.arithmetic import uses_t
from banditgrid.core.spec.domains import Amount, Bools, any_axis, leaves
from banditgrid.core.spec.family import Bounds, Family, Lookup
from banditgrid.core.spec.model import Bandit


class Entry:
    """An item in a list of arms. Its templates, one for each element of its lists, are repeated `count` times."""

    def __init__(self, location: Location, family: Family) -> None:
        self.location, self.family = location, family
        self.count = 1 if family.count is None else family.count
        lists = list(family.lists())
        self.size = lists[0][1] if lists else 1
        for place, length in lists:
            if length != self.size:
                lengths = f"this list makes {length} arms, but {lists[0][0][-1]!r} makes {self.size}"
                raise SpecError.at((*location, *place), lengths)

    @cached_property
    def swept_numbers(self) -> int:
        """How many numbers it has, if an axis is among them."""
        numbers = [leaf.number for leaf in leaves(self.family)]
        return len(numbers) if any_axis(numbers) else 0

    @cached_property
    def templates(self) -> list[Family]:
        return [self.family.element(index) for index in range(self.size)]


class Epoch(NamedTuple):
    """The arms from step `at` on."""

    location: Location
    at: float | str
    entries: list[Entry]

    def arms(self, lookup: Lookup) -> Amount:
        fixed = sum(entry.size * entry.count for entry in self.entries if not isinstance(entry.count, str))
        return fixed + sum(entry.size * lookup(entry.count) for entry in self.entries if isinstance(entry.count, str))


class Payoffs(NamedTuple):
    """What holds for all of a cell's arms."""

    whole: bool | Bools
    size: Amount
    """The size that a reward hardly ever passes."""
    noise: Amount
    """A lower bound on the standard deviation."""


class Lineup:
    def __init__(self, bandit: Bandit) -> None:
        def epoch(location: Location, at: float | str, arms: list[Family]) -> Epoch:
            return Epoch(location, at, [Entry((*location, "arms", index), arm) for index, arm in enumerate(arms)])

        self.epochs = [epoch(("bandit",), 1, bandit.arms)]
        for index, change in enumerate(bandit.changes or ()):
            self.epochs.append(epoch(("bandit", "changes", index), change.at, change.arms))
        self.entries = [entry for epoch in self.epochs for entry in epoch.entries]
        self.families = list(dict.fromkeys(type(entry.family) for entry in self.entries))
        self.binary = all(family.binary for family in self.families)
        self.continuous = all(family.continuous for family in self.families)
        self.can_be_noisy = all(family.noise is not Family.noise for family in self.families)
        self.named = any(entry.family.names for entry in self.epochs[0].entries)
        self.timed = any(uses_t(leaf.number) for entry in self.entries for leaf in leaves(entry.family))
        self.still = len(self.epochs) == 1 and bandit.drift is None and bandit.turnover is None and not self.timed

    def templates(self) -> Iterator[tuple[Location, Family]]:
        return ((entry.location, template) for entry in self.entries for template in entry.templates)

    @cached_property
    def drawing_nanoseconds(self) -> float:
        """The most that it takes to draw one arm's parameters."""
        nested = (islice(template.nested(), 1, None) for _, template in self.templates())
        return max(sum(0.5 + family.nanoseconds for family in families) for families in nested)

    def payoffs(self, lookup: Lookup) -> Payoffs:
        if self.binary:
            return Payoffs(True, 1, 0)
        found, likely = Payoffs(True, 0, np.inf), Bounds(lookup, tail=6)
        swept_last = sorted(self.entries, key=lambda entry: entry.swept_numbers > 0)  # until then, `found` is small
        for template in (template for entry in swept_last for template in entry.templates):
            usual = template.pays(likely)
            found = Payoffs(
                found.whole & usual.whole,
                np.maximum(found.size, np.maximum(-usual.low, usual.high)),
                np.minimum(found.noise, template.noise(likely) if template.chance is None else 0),
            )
        return found
