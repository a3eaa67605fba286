"""A bandit's arms as lists of templates, and what they can pay."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from banditgrid.core.errors import Location, SpecError
from banditgrid.core.planning.dataset import Facts
from banditgrid.core.spec.bandit import Bandit
from banditgrid.core.spec.context import Ends, LinearSupport
from banditgrid.core.spec.domains import Amount, Bools, Interval, any_axis, leaves
from banditgrid.core.spec.family import Bounds, Family, Lookup, families
from banditgrid.core.spec.formulas.arithmetic import uses_t

_LIKELY = 6  # standard deviations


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
    """The `facts` are those of the bandit's table, if it is one."""

    def __init__(self, bandit: Bandit, facts: Facts | None = None) -> None:
        def epoch(location: Location, at: float | str, arms: list[Family]) -> Epoch:
            return Epoch(location, at, [Entry((*location, "arms", index), arm) for index, arm in enumerate(arms)])

        self.facts, self._context = facts, bandit.context
        self.epochs = [epoch(("bandit",), 1, [_stand_in(facts)] if facts else bandit.arms)]
        for index, change in enumerate(bandit.changes or ()):
            self.epochs.append(epoch(("bandit", "changes", index), change.at, change.arms))
        self.entries = [entry for epoch in self.epochs for entry in epoch.entries]
        self.families = list(dict.fromkeys(type(entry.family) for entry in self.entries))
        self.binary = all(family.binary for family in self.families)
        self.continuous = all(family.continuous for family in self.families)
        self.can_be_noisy = not facts and all(family.noise is not Family.noise for family in self.families)
        self.named = any(entry.family.names for entry in self.epochs[0].entries)
        self.timed = any(uses_t(leaf.number) for entry in self.entries for leaf in leaves(entry.family))
        self.linear = [
            ((*one.location, *place), linear) for one in self.entries for place, linear in one.family.linear()
        ]
        self.has_context = bool(facts or bandit.context)
        self.features = bandit.context.size if bandit.context else len(facts.features) if facts else 0
        self.varying = self.timed or bool(self.linear or facts)
        """Some arm has other parameters at each step."""
        self.still = len(self.epochs) == 1 and bandit.drift is None and bandit.turnover is None and not self.varying

    def bounds(self, lookup: Lookup, tail: float = np.inf) -> Bounds:
        plain = Bounds(lookup, tail)
        return plain._replace(of_linear=LinearSupport(self._context, plain)) if self._context else plain

    def largest_feature(self, lookup: Lookup) -> Amount:
        """The size that a feature hardly ever passes."""
        if self._context:
            return Ends.of(self._context.feature, Bounds(lookup, _LIKELY)).largest
        return self.facts.largest_feature if self.facts else 0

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
        if self.facts:
            return Payoffs(False, max(-self.facts.lowest_reward, self.facts.highest_reward), 0)
        found, likely = Payoffs(True, 0, np.inf), self.bounds(lookup, _LIKELY)
        swept_last = sorted(self.entries, key=lambda entry: entry.swept_numbers > 0)  # until then, `found` is small
        for template in (template for entry in swept_last for template in entry.templates):
            usual = template.pays(likely)
            found = Payoffs(
                found.whole & usual.whole,
                np.maximum(found.size, np.maximum(-usual.low, usual.high)),
                np.minimum(found.noise, template.noise(likely) if template.chance is None else 0),
            )
        return found

    def spread_of_means(self, lookup: Lookup) -> Amount:
        """Roughly, in units of the least noise: what the range of the rewards has beyond that noise's own."""
        found, likely = Interval(np.inf, -np.inf), self.bounds(lookup, _LIKELY)
        for _, template in self.templates():
            usual = template.pays(likely)
            found = Interval(np.minimum(found.low, usual.low), np.maximum(found.high, usual.high))
        return (found.high - found.low) / self.payoffs(lookup).noise - 2 * _LIKELY


def _stand_in(facts: Facts) -> Family:
    """For planning: arms that have the names of a table's, and can pay what those can."""
    rewards = {"p": 0.5} if facts.binary else {"low": facts.lowest_reward, "high": facts.highest_reward}
    family = "bernoulli" if facts.binary else "uniform"
    return families()[family].model_construct(None, family=family, name=facts.arms, count=len(facts.arms), **rewards)
