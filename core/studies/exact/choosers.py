"""Agents that give the chance of the second arm, in a state that may or may not be reached."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NoReturn

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.checked import CheckedAgent
from banditgrid.core.kernel.agent.choice.draws import Draws
from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.agent.knowledge.estimates import Score
from banditgrid.core.lanes.flow import Variable, repeat_while
from banditgrid.core.lanes.maths import maximum, minimum
from banditgrid.core.lanes.values import F64, I64, U32, Operand, Value, of, where

MOST_DRAWS = 8


class Chooser(Agent, ABC):
    _fault: Variable

    @cached_property
    def causes(self) -> list[str]:
        return [f"the agent {self._policy.name!r} failed: its choice was NaN"]

    def _fail(self, condition: Value, message: str, step: Operand = 0) -> None:
        first = scope.masked(condition) & (self._fault.value == 0)
        self._fault.value = where(first, len(self.causes), self._fault.value)
        self.causes.append(message)

    def second_arm(self, choose: Callable[[], Value]) -> Value:
        """The chance that `choose` pulls it; or, if that fails, minus the place among `causes`."""
        self._fault = Variable.in_lanes(0, F64)
        chance = self._chance(choose)
        return where(self._fault.value > 0, -self._fault.value, chance)

    @abstractmethod
    def _chance(self, choose: Callable[[], Value]) -> Value: ...


class Mixing(Chooser):
    """Its choices are not arms, but chances. That is quick, and right for a policy that only passes them on."""

    def _chance(self, choose: Callable[[], Value]) -> Value:
        return choose()

    def pulled(self, arm: Value) -> Value:
        return arm

    def highest(self, score: Score) -> Value:
        first, second = score(self.arm(0)), score(self.arm(1))
        if_tied = {"first": 0, "random": 0.5, "last": 1}[self._policy.ties]
        return where(second == first, if_tied, (second > first).to(F64))

    def any_arm(self) -> Value:
        return of(0.5, F64)

    def explore(self, probability: Operand, otherwise: Operand) -> Value:
        return 0.5 * of(probability, F64) + (1 - probability) * otherwise

    def _drawn(self, weights: ArmValues) -> tuple[Value, Value]:
        return weights[1] / (weights[0] + weights[1]), weights[0] + weights[1]


class _Path(Draws):
    """Between two arms every draw is a yes or a no. Bit i of `outcomes` is that of a step's draw number i."""

    def __init__(self, outcomes: Value) -> None:
        self._reused = []
        self._outcomes, self.made, self.weight = outcomes, Variable(of(0, I64)), Variable.in_lanes(1, F64)

    def stream(self) -> NoReturn:
        raise TypeError("`agent.random` has endless outcomes, so a policy that uses it cannot be `solvable`")

    def chance(self, probability: Value) -> Value:
        yes = (self._outcomes >> self.made.value) & 1 == 1
        share = where(scope.masked(probability >= 0), minimum(probability.to(F64), 1), 0)
        self.weight.value *= where(yes, share, 1 - share)
        self.made.value = minimum(self.made.value + 1, MOST_DRAWS + 1)
        return yes.spread()

    def by_lot(self, weights: ArmValues) -> tuple[Value, Value]:
        total = weights[0].to(F64) + weights[1]
        return self.chance(weights[1] / total).to(U32), total

    def word(self) -> Value:
        return where(self.chance(of(0.5, F64)), of(2**32 - 1, U32), 0)

    def word_replacing(self, arm: Operand) -> Value:
        return self.word()


class Enumerating(Chooser, CheckedAgent):
    """Plays each way that a step's draws can fall, so a plug-in may do anything with them."""

    def _chance(self, choose: Callable[[], Value]) -> Value:
        chance, fault = Variable.in_lanes(0, F64), Variable.in_lanes(0, F64)
        outcomes, longest = Variable(of(0, I64)), Variable(of(0, I64))
        with repeat_while(lambda: outcomes.value >> longest.value == 0):
            self.draws = path = _Path(outcomes.value)
            self._fault.value = of(0, F64)
            arm = choose()
            self.fail_where(path.made.value > MOST_DRAWS, f"an exact answer allows {MOST_DRAWS} draws in a step")
            weight = where(outcomes.value >> path.made.value == 0, path.weight.value, 0)  # or it is counted already
            chance.value += weight * arm
            fault.value = maximum(fault.value, where(weight > 0, self._fault.value, 0))
            longest.value = maximum(longest.value, path.made.value)
            outcomes.value += 1
        self._fault.value = fault.value
        return chance.value

    def value(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a policy with a memory of its own cannot be `solvable`")

    per_arm = value
