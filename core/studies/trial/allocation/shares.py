"""From a policy's chances to the arms' shares of a stretch. Each step changes a column that is 0 for idle arms."""

import math
from collections.abc import Callable

from banditgrid.core.kernel.memory.columns import Index, PerArm, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, repeat_while
from banditgrid.core.lanes.maths import exp, log, maximum, minimum, sqrt
from banditgrid.core.lanes.values import BOOL, F64, I64, U32, Value, of, where

_NEXT_TO_NOTHING = 1e-200  # so that arms with no chance divide evenly what the caps leave for them


class Shares:
    def __init__(self, state: State, column: PerArm, active: Callable[[Index], Value]) -> None:
        self._state, self._column, self._active = state, column, active
        self._free, self._rest = active, of(1, F64)
        """The arms whose shares are not yet fixed, and what they have between them."""

    def _total(self, term: Callable[[Index], Value | float]) -> Value:
        total = Variable.in_lanes(0, F64)
        for arm in self._state.each_arm(unroll=False):
            total.value += where(self._free(arm), term(arm), of(0, F64))
        return total.value

    def set(self, weight: Callable[[Index], Value | float]) -> None:
        """In proportion to these weights, or evenly if all are 0."""
        for arm in self._state.each_arm(unroll=False):
            self._column[arm] = where(self._free(arm), weight(arm), where(self._active(arm), self._column[arm], 0))
        total, count = self._total(self._column.__getitem__), self._total(lambda _: 1)
        for arm in self._state.each_arm(unroll=False):
            part = where(total > 0, self._column[arm] / total, 1 / count)
            put(arm, {self._column: self._rest * part}, self._free(arm))

    def raise_to(self, power: Value) -> None:
        top = Variable.in_lanes(0, F64)
        for arm in self._state.each_arm(unroll=False):
            top.value = maximum(self._column[arm], top.value)
        self.set(
            lambda arm: where(
                (own := self._column[arm]) > _NEXT_TO_NOTHING, exp(power * log(own / top.value)), power == 0
            )
        )

    def mix(self, epsilon: Value) -> None:
        even = epsilon / self._total(lambda _: 1)
        for arm in self._state.each_arm(unroll=False):
            put(arm, {self._column: (1 - epsilon) * self._column[arm] + even}, self._active(arm))

    def fix(self, control: Value, share: Value | None) -> None:
        """Give the control this share while it is active, or without one the share of Dunnett's square-root rule."""
        present = Variable.in_lanes(False, BOOL)
        for arm in self._state.each_arm(unroll=False):
            present.value |= self._active(arm) & (control == of(arm, U32))
        self._free = lambda arm: self._active(arm) & (control != of(arm, U32))
        others = self._total(lambda _: 1)
        own = where(others > 0, 1 / (1 + sqrt(others)) if share is None else share, 1)
        self._rest = where(present.value, 1 - own, 1)
        self.set(self._column.__getitem__)
        for arm in self._state.each_arm(unroll=False):
            put(arm, {self._column: own}, present.value & (control == of(arm, U32)))

    def bound(self, floor: Value, cap: Value) -> None:
        """Each free share becomes min(cap, max(floor, λ share)), with the λ at which they keep their sum.

        That sum rises with λ. Each trial of λ shows on which side the right one lies, and so pins the arms at that
        side's bound for good (Bitran and Hax, 1981).
        """
        cap = maximum(cap, self._rest / self._total(lambda _: 1))
        low, high, scale = (Variable.in_lanes(start, F64) for start in (0, math.inf, 1))
        waiting, tried = Variable.in_lanes(True, BOOL), Variable(of(0, I64))

        def share(arm: Index) -> Value:
            return maximum(self._column[arm], _NEXT_TO_NOTHING)

        with repeat_while(lambda: waiting.value.any() & (tried.value <= self._state.arms)):
            excess, outside = Variable.in_lanes(0, F64), Variable.in_lanes(False, BOOL)
            for arm in self._state.each_arm(unroll=False):
                wanted = scale.value * share(arm)
                loose = self._free(arm) & (high.value * share(arm) >= floor) & (low.value * share(arm) <= cap)
                excess.value += where(loose, minimum(cap, maximum(floor, wanted)) - wanted, 0)
                outside.value |= loose & ((wanted < floor) | (wanted > cap))
            waiting.value &= outside.value & (excess.value != 0)
            high.value = where(waiting.value & (excess.value > 0), scale.value, high.value)
            low.value = where(waiting.value & (excess.value < 0), scale.value, low.value)
            left, weight = Variable(self._rest.spread()), Variable.in_lanes(0, F64)
            for arm in self._state.each_arm(unroll=False):
                raised, cut = high.value * share(arm) < floor, low.value * share(arm) > cap
                left.value -= where(self._free(arm), where(raised, floor, where(cut, cap, 0)), 0)
                weight.value += where(self._free(arm) & ~raised & ~cut, share(arm), 0)
            waiting.value &= weight.value > 0
            scale.value = where(
                waiting.value, minimum(maximum(left.value / weight.value, low.value), high.value), scale.value
            )
            tried.value += 1
        for arm in self._state.each_arm(unroll=False):
            put(arm, {self._column: minimum(cap, maximum(floor, scale.value * share(arm)))}, self._free(arm))
