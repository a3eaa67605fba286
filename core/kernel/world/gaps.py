"""How far each arm's true mean lies behind the best one."""

import math
from collections.abc import Callable

from banditgrid.core.kernel.memory.columns import Index, PerArm
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable
from banditgrid.core.lanes.maths import maximum
from banditgrid.core.lanes.values import F64, U32, Value, of, where

_NEITHER = 2


class Gaps:
    """`merit` gives an arm's mean, the higher the better. Means that differ by their `rounding` alone are equal."""

    def __init__(self, state: State, merit: Callable[[Index], Value], rounding: PerArm | None) -> None:
        self._state, self._merit, self._rounding = state, merit, rounding
        self._best = state.slot("best", F64, None)

    def __getitem__(self, arm: Index) -> Value:
        return self._column[arm] if self._rounding else self._best.value - self._merit(arm)

    def none(self, arm: Index) -> Value:
        return self[arm] == 0

    def update(self) -> None:
        """After any mean has changed."""
        best, error, rounding = Variable.in_lanes(-math.inf, F64), Variable.in_lanes(0, F64), self._rounding
        for arm in self._state.each_arm(unroll=False):
            merit = self._merit(arm)
            if rounding:
                error.value = where(merit > best.value, rounding[arm], error.value)
            best.value = maximum(merit, best.value)

        def gap(arm: Index) -> Value:
            behind = best.value - self._merit(arm)
            return where(behind <= error.value + rounding[arm], 0, behind) if rounding else behind

        self._keep(best.value, gap)

    @property
    def _column(self) -> PerArm:
        return self._state.per_arm("gap", F64, None)

    def _keep(self, best: Value, gap: Callable[[Index], Value]) -> None:
        self._best.value = best
        if self._rounding:
            for arm in self._state.each_arm(unroll=False):
                self._column[arm] = gap(arm)


class OneGap(Gaps):
    """Of two arms, at most one is behind."""

    def __init__(self, state: State, merit: Callable[[Index], Value], rounding: PerArm | None) -> None:
        super().__init__(state, merit, rounding)
        self._worse, self._gap = state.slot("worse arm", U32, None), state.slot("gap", F64, None)

    def __getitem__(self, arm: Index) -> Value:
        return where(self._worse.value == arm, self._gap.value, 0)

    def none(self, arm: Index) -> Value:
        return self._worse.value != arm

    def regret(self, pulls: Callable[[Value], Value]) -> Value:
        """Of so many pulls of each arm."""
        return pulls(self._worse.value & 1) * self._gap.value

    def _keep(self, best: Value, gap: Callable[[Index], Value]) -> None:
        first, second = gap(0), gap(1)
        self._worse.value = where(first != 0, 0, where(second != 0, 1, of(_NEITHER, U32)))
        self._gap.value = first + second


class Unknown(Gaps):
    """A log has no true means, so the outcomes that follow from gaps are not shown."""

    def __getitem__(self, arm: Index) -> Value:
        return of(0, F64).spread()
