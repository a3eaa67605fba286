"""How a run's experimenting ends, and what is measured of that."""

import math
from collections.abc import Callable
from typing import NamedTuple

from banditgrid.core.kernel.memory.columns import Index, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.recorder import Recorder
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import BOOL, F64, U32, Operand, Value, of, where

_GOING, _UNDECIDED, _NO_WINNER, _WRONG, _CORRECT = range(5)
_Z = 1.96  # `coverage` is that of the interval that people work out themselves


class Verdict(NamedTuple):
    """What a rule says. If there is a winner, it is the choice."""

    stops: Value
    won: Value
    choice: Value


class Decision:
    """With `against_control`, another arm that wins is right only if it is better than the control."""

    def __init__(self, state: State, world: World, against_control: bool) -> None:
        self._state, self._world, self._against_control = state, world, against_control
        self._ending, self.choice = state.slot("ending", U32, _GOING), state.slot("choice", U32)
        self.size = state.slot("size", F64)
        self._at_the_end = {
            name: state.per_arm(f"{name} at the end", F64) for name in ("n", "mean", "true mean", "squared error")
        }

    @property
    def going(self) -> Value:
        return self._ending.value == _GOING

    def take(self, verdict: Verdict, step: Value, last: Value, paid: Callable[[Index], Sample]) -> None:
        """End the runs that the verdict stops, and at the `last` step all others. `paid` has late rewards too."""
        with when(ends := self.going & (verdict.stops | last)):
            gaps, choice, unequal = self._world.gaps, verdict.choice.spread(), Variable.in_lanes(False, BOOL)
            for arm in self._state.each_arm(unroll=False):
                sample = paid(arm)
                values = sample.n, sample.mean, self._world.means[arm], sample.squared_error
                put(arm, dict(zip(self._at_the_end.values(), values, strict=True)), ends)
                unequal.value |= ~gaps.none(arm)
            right = gaps.none(choice) & unequal.value
            if self._against_control:
                right = where(choice == self._world.control, right, gaps[choice] < gaps[self._world.control])
            ending = where(verdict.won, where(right, of(_CORRECT, U32), _WRONG), _NO_WINNER)
            ending = where(verdict.stops, ending, _UNDECIDED)
            for slot, value in (self._ending, ending), (self.choice, choice), (self.size, step):
                slot.value = where(ends, value, slot.value)

    def so_far(self) -> dict[str, Value]:
        """Its outcomes of a recorded step."""
        ending = self._ending.value
        return {"stopped": ending > _UNDECIDED, "correct": ending == _CORRECT, "wrong": ending == _WRONG}

    def finish(self, recorder: Recorder, retired: Callable[[Index], Operand] = lambda _: 0) -> None:
        """`retired` gives the pulls until the stop of the arms that stood at a place before its last one."""
        won, choice = self._ending.value > _NO_WINNER, self.choice.value
        lift_bias = self._world.merit(self._error(choice) - self._error(self._world.control))
        lifted = won & (choice != self._world.control) & (lift_bias == lift_bias)  # NaN if either arm is untried
        recorder.run({"size": self.size.value, "lifted": lifted, "lift_bias": lift_bias})
        recorder.run({"winner": where(won, choice.to(F64), math.nan), "choice": choice})
        for arm in self._state.each_arm(unroll=False):
            n, mean, true_mean, squared_error = (column[arm] for column in self._at_the_end.values())
            bias, chosen = self._error(arm), choice == of(arm, U32)
            recorder.arm(arm, {"pulls": n + retired(arm), "mean": mean, "true_mean": true_mean})
            recorder.arm(arm, {"won": won & chosen, "chosen": chosen})
            recorder.arm(arm, {"measured": n >= 2, "bias": bias, "coverage": bias * bias <= _Z * _Z * squared_error})

    def _error(self, arm: Index) -> Value:
        return self._at_the_end["mean"][arm] - self._at_the_end["true mean"][arm]
