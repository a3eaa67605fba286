"""What an agent knows of each arm: N, the sum of rewards, and all that follows from them."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import TypeAlias

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.knowledge.totals import Fractions, Means, RewardSums, Wins
from banditgrid.core.kernel.memory.columns import Either, Index, PerArm, differs, put
from banditgrid.core.kernel.memory.numbers import TABLES
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.maths import fused, maximum
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import F32, F64, U32, Kind, Value, of, where
from banditgrid.core.lanes.written import draft
from banditgrid.core.planning.priors import prior_of
from banditgrid.core.spec.agent import Learning
from banditgrid.core.spec.family import Source
from banditgrid.core.spec.scale import Scale

Score: TypeAlias = Callable[["Arm"], Value]

_FADED_OUT = 1e-200  # a discount stops here, so that an idle arm never becomes an untried one


class Arm:
    """An arm as the agent sees it."""

    def __init__(self, estimates: "Estimates", index: Index, updates: Mapping[PerArm, Value] | None = None) -> None:
        self.index = index
        self._estimates, self._updates = estimates, updates

    def __getitem__(self, column: PerArm) -> Value:
        if self._updates and column in self._updates:
            return self._updates[column]
        return self.read(lambda arm: column.unchecked[arm.index])

    def read(self, score: Score) -> Value:
        """All reading goes through here, so that a subclass can first make sure that the arm exists."""
        return score(self)

    @property
    def n(self) -> Value:
        """The number of learnt rewards."""
        return self.read(self._estimates.totals.n)

    @property
    def total(self) -> Value:
        """Their sum."""
        return self.read(self._estimates.totals.total)

    @property
    def q(self) -> Value:
        return self.read(self._estimates.q)

    @property
    def variance(self) -> Value:
        """With divisor N, and NaN while that is 0."""
        return self.read(self._estimates.variance)

    def if_tried(self, score: Value) -> Value:
        """`score`, or infinity while N is 0: so untried arms come first."""
        return where(self.n > 0, score, math.inf)

    @property
    def stored(self) -> bool:
        """False while it is being updated, when what is kept of it is out of date."""
        return self._updates is None


class _Tried(Arm):
    """An arm that has just learnt a reward."""

    def if_tried(self, score: Value) -> Value:
        return score


class Estimates:
    def __init__(self, state: State, name: str, learning: Learning, binary: bool, keeping: bool = True) -> None:
        self._state, self._name, self._learning, self.binary = state, name, learning, binary
        self._keeping = keeping and learning.discount is None  # a discount changes every arm at every step
        self.kind, self.scale = state.variant.kind, learning.scale
        self._kept: dict[Score, PerArm] = {}
        self._squares: tuple[PerArm, PerArm] | None = None
        self._listed: dict[Hashable, int] = {}
        self._updated = False
        self._recent = None
        if learning.step_size is not None:
            self._recent = state.per_arm(f"{name} recent", self.kind, self._initial)
        self.totals = self._fitting_totals()
        self._plain_q = self.totals.means if isinstance(self.totals, Means) else self._recent
        self.q: Score = self._q if self._plain_q else self.keep(self._q)
        if isinstance(self.totals, Fractions):
            self.q = self.totals.q
        self.variance = self.keep(self._variance)

    def _fitting_totals(self) -> RewardSums | Wins | Fractions | Means:
        state = self._state
        if state.variant.fractions and self.binary and self._learning.initial_weight != 0:
            weight = partial(self._number, self._learning.initial_weight, "initial weight")
            return Fractions(state, self._name, self._prior, weight, self._scale)
        if self.kind == F32 and self.binary:
            return Wins(state, self._name)
        if state.variant.averaging:
            return Means(state, self._name, self._initial, self._learning.initial == 0 and self.scale == Scale())
        return RewardSums(state, self._name, self._learning.window is not None)

    def line(self) -> tuple[Value, Value]:
        """The reward that is learnt as 0, and how far from it lies the one that is learnt as 1."""
        zero, one = map(self._state.numbers.read, (self.scale.zero, self.scale.one))
        return zero, one - zero

    def scaled(self, reward: Value) -> Value:
        """A reward in the user's terms, as the agent learns it."""
        if self.scale == Scale():
            return reward
        zero, unit = self.line()
        return zero - reward if self.scale.only_mirrors else (reward - zero) / unit

    def unscaled(self, learnt: Value) -> Value:
        if self.scale == Scale():
            return learnt
        zero, unit = self.line()
        return zero + learnt * unit

    def sample(self, arm: Arm) -> Sample:
        n = arm.n.to(F64)
        return Sample(n, where(n > 0, arm.total / n, 0), of(0, F64), where(n > 0, n * arm.variance, 0))

    def listed(self, source: Source, key: Hashable, index: Index, kind: Kind) -> Value:
        """An arm's number in a list that has one for each."""
        numbers = self._state.numbers
        if key not in self._listed:
            self._listed[key] = numbers.lay_out(source)
        start = self._listed[key]

        def given(arm: Index) -> Value:
            return TABLES[numbers.whole(start, ("list", start)) + arm].to(kind)

        return self._state.per_arm(f"list {start} {kind}", kind, given)[index] if differs(index) else given(index)

    def keep(self, term: Score) -> Score:
        """`term`, worked out only when its arm changes."""

        def kept(arm: Arm) -> Value:
            if not (arm.stored and (self._keeping or term in self._kept)):
                return term(arm)
            if term not in self._kept:
                if isinstance(self.totals, Means):
                    self.totals.crowded = True
                with draft(), scope.repeated():
                    kind = term(Arm(self, 0, {})).kind
                name = f"{self._name} kept {len(self._kept)}"
                self._kept[term] = self._state.per_arm(name, kind, lambda index: term(Arm(self, index, {})))
            return arm[self._kept[term]]

        return kept

    def add(self, index: Index, reward: Value, only: Value, sign: int = 1) -> None:
        """Learn a reward, or with a `sign` of -1 take it out again."""
        if isinstance(reward, Either) and isinstance(self.totals, Fractions) and not self._kept:
            for arm, own in enumerate(reward.each):  # so only the last addition waits for the choice
                self.add(arm, own, only & (of(index, U32) == arm), sign)
            return
        old, reward = Arm(self, index), reward.to(self.kind)
        updates = self.totals.added(old, reward, sign)
        if self._squares:
            origins, squares = self._squares
            origin = updates[origins] = where(old.n > 0, old[origins], reward)
            updates[squares] = where(old.n + sign > 0, old[squares] + sign * (reward - origin) * (reward - origin), 0)
        if self._recent and sign > 0:
            step_size = self._number(self._learning.step_size or 0, "step size")
            updates[self._recent] = old[self._recent] + step_size * (reward - old[self._recent])
        self._store((_Tried if sign > 0 else Arm)(self, index, updates), updates, only)

    def fade(self) -> None:
        if self._learning.discount is not None:
            assert isinstance(self.totals, RewardSums)
            discount = self._number(self._learning.discount, "discount")
            columns = self.totals.counts, self.totals.sums, *(self._squares or ())[1:]
            for arm in self._state.each_arm():
                put(arm, {column: column[arm] * discount for column in columns}, Arm(self, arm).n > _FADED_OUT)

    def forget(self, index: Value, only: Value) -> None:
        updates = self.totals.emptied(index) | {column: of(0, F64).spread() for column in self._squares or ()}
        if self._recent:
            updates[self._recent] = self._initial(index)
        self._store(Arm(self, index, updates), updates, only)

    def refresh(self, only: Value | None) -> None:
        for index in self._state.each_arm(unroll=False):
            put(index, {column: term(Arm(self, index, {})) for term, column in self._kept.items()}, only)

    def _store(self, arm: Arm, updates: Mapping[PerArm, Value], only: Value) -> None:
        self._keeping, self._updated = False, True  # what is asked for from now on would miss this update
        put(arm.index, {**updates, **{column: term(arm) for term, column in self._kept.items()}}, only)

    def _number(self, source: Source, name: str) -> Value:
        return self._state.numbers.read(source, (self._name, name)).to(self.kind)

    def _for_arm(self, source: Source, name: str, index: Index) -> Value:
        """A number that differs between the arms if `initial` does."""
        if isinstance(self._learning.initial, list):
            return self.listed(source, name, index, self.kind)
        return self._number(source, name)

    def _initial(self, index: Index) -> Value:
        return self._for_arm(self._learning.guesses, "initial", index)

    def _prior(self, index: Index) -> Value:
        return self._for_arm(lambda lookup: prior_of(self._learning, lookup).totals, "prior", index)

    def _scale(self) -> Value:
        return self._number(lambda lookup: prior_of(self._learning, lookup).scale, "scale")

    def _q(self, arm: Arm) -> Value:
        if self._plain_q:
            return arm[self._plain_q]
        total, n = arm.total, arm.n
        if self._learning.initial_weight != 0:
            weight = self._number(lambda lookup: prior_of(self._learning, lookup).weight, "weight")
            total, n = fused(self._scale(), total, self._prior(arm.index)), fused(self._scale(), n, weight)
        return total / n if isinstance(arm, _Tried) else where(arm.n > 0, total / n, self._initial(arm.index))

    def _variance(self, arm: Arm) -> Value:
        if self.binary:
            return arm.total * (arm.n - arm.total) / (arm.n * arm.n)
        if not self._squares and self._updated:
            raise TypeError("a policy that needs an arm's variance must first ask for it in choose()")
        if not self._squares:  # of each reward's distance from the arm's first, so that a large mean cancels nothing
            self._squares = (
                self._state.per_arm(f"{self._name} origin", F64),
                self._state.per_arm(f"{self._name} squares", F64),
            )
        origin, squares = (arm[column] for column in self._squares)
        n = arm.n.to(F64)
        offset = arm.total - n * origin
        return maximum(0, (n * squares - offset * offset) / (n * n)).to(self.kind)
