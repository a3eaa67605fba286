"""How a run's experimenting ends, and what is measured of that."""

from collections.abc import Callable
from typing import NamedTuple

from banditgrid.core.kernel.memory.state import Index, State, put
from banditgrid.core.kernel.recorder import Recorder
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import BOOL, F64, U32, Value, of, where

_GOING, _UNDECIDED, _NO_WINNER, _WRONG, _CORRECT = range(5)
_Z = 1.96


class Verdict(NamedTuple):
    """What a rule says. If there is a winner, it is the choice."""

    stops: Value
    won: Value
    choice: Value


class Decision:
    """With `against_control`, another arm that wins is right if it is better than the control."""

    def __init__(self, state: State, world: World, control: Value, against_control: bool) -> None:
        self._state, self._world, self._control, self._against_control = state, world, control, against_control
        self._ending, self.choice = state.slot("ending", U32, _GOING), state.slot("choice", U32)
        self._size, self._lift_error = state.slot("size", F64), state.slot("lift error", F64)
        self._pulls, self._errors = state.per_arm("pulls at the end", F64), state.per_arm("error at the end", F64)
        self._covered = state.per_arm("covered", U32)

    @property
    def going(self) -> Value:
        return self._ending.value == _GOING

    def take(self, verdict: Verdict, step: Value, last: Value, paid: Callable[[Index], Sample]) -> None:
        """End the runs that the verdict stops, and at the `last` step all others. `paid` has late rewards too."""
        with when(ends := self.going & (verdict.stops | last)):
            gap, choice = self._world.gap, verdict.choice.spread()
            unequal, lift_error = Variable.in_lanes(False, BOOL), Variable.in_lanes(0, F64)
            for arm in self._state.each_arm(unroll=False):
                sample = paid(arm)
                error = sample.mean - self._world.means[arm]
                covered = error * error <= _Z * _Z * sample.squared_error
                put(arm, {self._pulls: sample.n, self._errors: error, self._covered: covered}, ends)
                unequal.value |= gap(arm) != 0
                lift_error.value += where(
                    choice == of(arm, U32), error, where(self._control == of(arm, U32), -error, 0)
                )
            right = (gap(choice) == 0) & unequal.value
            if self._against_control:
                right |= gap(choice) < gap(self._control)
            ending = where(verdict.won, where(right, of(_CORRECT, U32), _WRONG), _NO_WINNER)
            ending = where(verdict.stops, ending, _UNDECIDED)
            for slot, value in (
                (self._ending, ending),
                (self.choice, choice),
                (self._size, step),
                (self._lift_error, lift_error.value),
            ):
                slot.value = where(ends, value, slot.value)

    def so_far(self) -> dict[str, Value]:
        """Its outcomes of a recorded step."""
        ending = self._ending.value
        return {"stopped": ending > _UNDECIDED, "correct": ending == _CORRECT, "wrong": ending == _WRONG}

    def finish(self, recorder: Recorder) -> None:
        won, choice, lift_error = self._ending.value > _NO_WINNER, self.choice.value, self._lift_error.value
        lifted = won & (choice != self._control) & (lift_error == lift_error)  # NaN if either arm is untried
        recorder.run({"size": self._size.value, "lifted": lifted, "lift_bias": lift_error})
        for arm in self._state.each_arm(unroll=False):
            pulls, chosen = self._pulls[arm], choice == of(arm, U32)
            measured = {"measured": pulls >= 2, "bias": self._errors[arm], "coverage": self._covered[arm] != 0}
            recorder.arm(arm, {"pulls": pulls, "won": won & chosen, "chosen": chosen, **measured})
