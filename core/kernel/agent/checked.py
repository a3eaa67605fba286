"""The agent that a plug-in is given. The built-in policies are spared these checks, which they cannot fail.

A choice that makes no sense is an arm that does not exist. That reads as NaN, and fails the experiment once it is
pulled or written to. So a policy may work out such a choice before it has data, as long as `where` passes it over.
"""

import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from typing import NoReturn

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Score
from banditgrid.core.kernel.agent.mistakes import PolicyError, mistake, reported
from banditgrid.core.kernel.agent.operands import as_value
from banditgrid.core.kernel.memory import columns
from banditgrid.core.kernel.memory.columns import Index, PerArm
from banditgrid.core.kernel.memory.state import Initial
from banditgrid.core.lanes.checking import checking
from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.maths import floor, maximum
from banditgrid.core.lanes.values import BOOL, F32, F64, U32, Kind, Operand, Value, of, where

_NAN_SCORE, _BAD_WEIGHT, _BAD_TOTAL = 2**30, 2**29, 2**28
_CAUSES = {
    _NAN_SCORE: "a score was NaN",
    _BAD_WEIGHT: "a weight in a lottery was NaN or negative",
    _BAD_TOTAL: "the weights in a lottery added up to 0 or to infinity",
}
"""By the arm that stands for such a choice."""


class CheckedAgent(Agent):
    @contextmanager
    def playing(self) -> Iterator[None]:
        with reported(self._policy), checking(), super().playing():
            yield
            if frames := scope.left_early():
                raise mistake(self._policy, "`break` and `return` cannot leave a loop of the kernel", frames)
        if self._state.variant.engine == 1 and not self.draws.as_in_version_1:
            raise PolicyError(
                f"engine version 1 could give the policy {self._policy.policy!r} the same draw twice, so its games "
                "cannot be played again; submit the spec anew, without `engine_version`"
            )

    def pulled(self, arm: Value) -> Value:
        return self.required(arm, "chose", of(True, BOOL)).spread()

    def observed(self, reward: Value) -> Value:
        reward = as_value(reward).spread()
        self.fail_where(reward != reward, "it observed NaN")
        return reward

    def bounded(self, index: Operand) -> tuple[Value, Value]:
        """`index` as an arm, or else arm 0; and whether it is one."""
        number = as_value(index)
        if number.kind == U32:
            exists = number <= self._state.last_arm()
        else:
            number = number.to(F64)
            exists = (number >= 0) & (number < self._state.arms) & (floor(number) == number)
        return where(exists, number, 0).to(U32), exists

    def required(self, index: Operand, act: str, only: Value) -> Value:
        arm, exists = self.bounded(index)
        with when(missing := only & ~exists, likely=False):
            for code, cause in _CAUSES.items():
                self.fail_where(missing & (as_value(index).to(F64) == code), cause)
            self.fail_where(missing, f"it {act} an arm that does not exist; arms are whole numbers from 0 to K - 1")
        return arm

    def arm(self, index: Index) -> Arm:
        return _CheckedArm(self, index)

    def per_arm(self, name: str, kind: Kind | None = None, initial: Initial = 0) -> PerArm:
        return _CheckedColumn(self, super().per_arm(name, kind, initial))

    def scratch(self, kind: Kind | None = None) -> PerArm:
        return _CheckedColumn(self, super().scratch(kind))

    def keep(self, term: Score) -> Score:
        return super().keep(self._checked_term(term))

    def note(self, name: str, value: Operand, arm: Arm | None = None) -> None:
        super().note(name, value, arm and Arm(self.estimates, self.required(arm.index, "wrote to", of(True, BOOL))))

    def chance(self, probability: Operand) -> Value:
        probability = as_value(probability)
        self.fail_where(probability != probability, "a chance was NaN")
        return super().chance(maximum(probability, 0))

    def put(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("`put` is a function: import it from banditgrid.core.toolkit, and call it without `agent.`")

    def _highest(self, scores: ArmValues, word: Value) -> Value:
        return self._unless(scores.any(_is_nan), _NAN_SCORE, super()._highest(scores, word))

    def _greatest(self, scores: ArmValues) -> Value:
        return where(scores.any(_is_nan), math.nan, super()._greatest(scores))

    def _drawn(self, weights: ArmValues) -> tuple[Value, Value]:
        arm, total = super()._drawn(weights)
        arm = where((total > 0) & (total < math.inf), arm, _BAD_TOTAL)
        return self._unless(weights.any(lambda weight: ~(weight >= 0)), _BAD_WEIGHT, arm), total

    def _unless(self, wrong: Value, code: int, arm: Value) -> Value:
        """Like a formula's NaN, a `wrong` choice fails at once if every arm has been tried."""
        with when(wrong, likely=False):
            informed = Variable(wrong.spread())
            for other in self.each_arm(unroll=False):
                informed.value &= other.n > 0
            self.fail_where(informed.value, _CAUSES[code])
        return where(wrong, code, arm)

    @cached_property
    def _checked_term(self) -> Callable[[Score], Score]:
        @cache
        def check(term: Score) -> Score:
            callers = traceback.extract_stack()  # a term also runs when no line of its author's does

            def checked(arm: Arm) -> Value:
                with reported(self._policy, callers):
                    return as_value(term(arm)).spread() * 1  # a use, so that its origin is checked in here

            return checked

        return check


def _is_nan(value: Value) -> Value:
    return value != value


def _if_exists(exists: Value, value: Value) -> Value:
    return where(exists, value, math.nan if value.kind >= F32 else 0)


class _CheckedArm(Arm):
    def __init__(self, agent: CheckedAgent, index: Index) -> None:
        super().__init__(agent.estimates, index)
        bounded, self._exists = agent.bounded(index)
        self._bounded = Arm(agent.estimates, bounded)

    def read(self, score: Score) -> Value:
        return _if_exists(self._exists, score(self._bounded))


class _CheckedColumn(PerArm):
    def __init__(self, agent: CheckedAgent, column: PerArm) -> None:
        self.agent, self._column = agent, column

    @property
    def unchecked(self) -> PerArm:
        return self._column

    def __getitem__(self, arm: Index) -> Value:
        return self.agent.arm(arm)[self]

    def __setitem__(self, arm: Index, value: Operand) -> None:
        put(arm, {self: value})


def put(arm: Index, values: Mapping[PerArm, Operand], only: Value | None = None) -> None:
    """Set several numbers of one arm, in the games where `only` holds."""
    only = scope.masked(of(True, BOOL) if only is None else only)
    if isinstance(column := next(iter(values), None), _CheckedColumn):
        arm, only = column.agent.required(arm, "wrote to", only), only & column.agent.bounded(arm)[1]
    columns.put(arm, {column.unchecked: value for column, value in values.items()}, only)
