"""Each arm's present distribution, and draws from it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

from banditgrid.core.kernel.memory.columns import Either, Index, PerArm, Slot, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape, Taped
from banditgrid.core.lanes.binomial import binomial_quantile
from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.maths import threshold
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.sample import RunningSample, Sample
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import F32, F64, U32, Kind, Operand, Value, where
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.patterns import Pattern
from banditgrid.core.spec.family import Family, families

_ROUNDING = 2.0**-51  # means that differ by no more than their own rounding errors are equal


class Arms:
    """With a `chance`, an arm's mean is that times the mean of its family's draws."""

    def __init__(self, state: State, tape: Tape, lineup: Lineup, patterns: list[Pattern], alike: bool) -> None:
        self._state, self._tape, self._families = state, tape, lineup.families
        self._terms: dict[type[Family], list[PerArm | Slot]] = {}
        self._column = column = state.alike if alike else partial(state.per_arm, initial=None)
        with_chance = [pattern.family for pattern in patterns if "chance" in pattern.names]
        self.means = column("mean", F64)
        self._family = column("family", U32) if len(self._families) > 1 else None
        rounds = with_chance or any(family.rounds for family in self._families)
        self.rounding = column("rounding", F64) if rounds else None
        """A bound on the error of each mean, if any is worked out."""
        self._chance = column("chance", F64) if not all(one.binary for one in with_chance) else None
        self._draw_means = column("mean of draws", F64) if self._chance else self.means

    def set(self, arm: Value, pattern: Pattern, parameters: Mapping[str, Value], only: Value | None = None) -> None:
        family, chance = pattern.family, parameters.get("chance")
        made = family.distribution(*(parameters[name] for name in pattern.names if name != "chance"))
        mean, rounding = made.mean, 0 if made.rounding is None else made.rounding
        if chance is not None:
            mean, rounding = chance * mean, chance * (rounding + 2 * abs(mean))
            if family.binary:  # a 1 with two chances in a row is a 1 with their product
                made, chance = family.distribution(mean), None
        values: dict[PerArm | None, Operand] = {
            self._draw_means: made.mean,
            self.means: mean,
            self._chance: 1 if chance is None else chance,
            self._family: self._families.index(family),
            self.rounding: rounding * _ROUNDING,
        }
        if family not in self._terms:
            self._terms[family] = list(self._term_storage(made.terms))
        for storage, term in zip(self._terms[family], made.terms, strict=True):
            if isinstance(storage, Slot):
                storage.value = term
            else:
                values[storage] = term
        put(arm, {column: value for column, value in values.items() if column}, only)

    def drift(self, arm: Index, distance: Value) -> None:
        """Move the mean of its draws, if they are Gaussian."""
        moved = {self._draw_means: self._draw_means[arm] + distance}
        if self._chance:
            moved[self.means] = self._chance[arm] * moved[self._draw_means]
        put(arm, moved, self._family[arm] == self._families.index(families()["gaussian"]) if self._family else None)

    def pay(self, arm: Index, step: Value) -> Value:
        reward = self._pay(arm, step)
        if self._state.variant.fractions:
            return Either(reward.code, reward.kind, (self._pay(0, step), self._pay(1, step)))
        return reward

    def _pay(self, arm: Index, step: Value) -> Value:
        if not self._chance:
            return self._draw(arm, step)
        pays = Taped(self._tape, "chance", step).chance(threshold(self._chance[arm]))
        return where(pays, self._draw(arm, step), 0)

    def paid(self, arm: Index, n: Value, stream: Stream) -> Sample:
        if not self._chance:
            return self._draws(arm, n, stream)
        paying = binomial_quantile(stream.word(), n, self._chance[arm])
        return self._draws(arm, paying, stream).merged(Sample.equal(n - paying, 0))

    def _draw(self, arm: Index, step: Value) -> Value:
        if self._family is None:
            return self._sample(self._families[0], arm, Taped(self._tape, "reward", step))
        code, reward = self._family[arm], Variable.in_lanes(0, F64)
        for index, family in enumerate(self._families):
            with when(own := code == index):
                sample = self._sample(family, arm, Taped(self._tape, "reward", step, own))
                reward.value = where(own, sample, reward.value)
        return reward.value

    def _draws(self, arm: Index, n: Value, stream: Stream) -> Sample:
        mean = self._draw_means[arm]
        if self._family is None:
            return self._families[0].summed(stream, n, mean, *self._terms_of(self._families[0], arm))
        code, running = self._family[arm], RunningSample()
        for index, family in enumerate(self._families):
            with when(code == index):
                running.add(family.summed(stream, n, mean, *self._terms_of(family, arm)))
        return running.sample

    def _sample(self, family: type[Family], arm: Index, random: Taped) -> Value:
        mean = self._draw_means[arm]
        gathered = not (self.rounding or 0 < self._state.variant.arms <= target().most_selected)
        if family.binary and gathered:  # for the gap, in any case
            return random.happens(mean).to(F32)
        return family.sample(random, mean, *self._terms_of(family, arm)).spread()

    def _terms_of(self, family: type[Family], arm: Index) -> tuple[Value, ...]:
        return tuple(storage.value if isinstance(storage, Slot) else storage[arm] for storage in self._terms[family])

    def _term_storage(self, terms: tuple[Value, ...]) -> Iterator[PerArm | Slot]:
        """Families share their arrays, since an arm has only one family at a time."""
        used: Counter[Kind] = Counter()
        for term in terms:
            used[term.kind] += 1
            name = f"term {term.kind.name} {used[term.kind]}"
            yield self._column(name, term.kind) if term.lanes else self._state.slot(name, term.kind, None, False)
