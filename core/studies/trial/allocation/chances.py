"""A policy's own `choose`, run to give the chance that it pulls each active arm."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.agent import Agent, Lottery
from banditgrid.core.kernel.agent.checked import CheckedAgent
from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Score
from banditgrid.core.kernel.agent.knowledge.posterior import Beta, Posterior
from banditgrid.core.kernel.agent.operands import as_value
from banditgrid.core.kernel.memory.columns import Index, PerArm
from banditgrid.core.lanes.maths import LARGEST, exp, maximum, minimum
from banditgrid.core.lanes.values import F64, U32, Kind, Operand, Value, of, where
from banditgrid.core.lanes.written import readers
from banditgrid.core.studies.trial.integrals.beliefs import BeliefsOf
from banditgrid.core.studies.trial.integrals.posteriors import Betas, Normals
from banditgrid.core.studies.trial.look import Look

_FIRST_CHOICE = 2**20  # past every arm's number


class ChanceAgent(Agent):
    """Where another agent draws an arm, this one notes every arm's chance, and gives a number that stands for them."""

    look: Look

    def __init__(self, beliefs: BeliefsOf, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._beliefs = beliefs
        self._choices: list[tuple[Value, PerArm]] = []

    def pulled(self, arm: Value) -> Value:
        return as_value(arm)

    def chance_of(self, arm: Index, choice: Value) -> Value:
        """`choice` is an arm, or comes from this agent. One that went wrong gives NaN."""
        found = (choice == of(arm, U32)).to(F64)
        for number, (_, chances) in enumerate(self._choices, _FIRST_CHOICE):
            found = where(choice == number, chances[arm], found)
        return found

    def _choice(self, weight: Callable[[Index], Value | float]) -> tuple[Value, Value]:
        """In proportion to the active arms' weights, with their sum."""
        look, chances = self.look, self._state.scratch(F64)
        for arm in look.arms():
            own = of(weight(arm), F64)
            chances[arm] = where(look.active(arm), where(own >= 0, own, math.nan), 0)
        total = look.total(chances.__getitem__)
        count = look.total(look.active)
        even = (total == 0) & (count < self.arms)  # the arms with any weight were dropped
        for arm in look.arms():
            chances[arm] = where(even, look.active(arm) / count, chances[arm] / total)
        choice = of(_FIRST_CHOICE + len(self._choices), U32).spread()
        self._choices.append((choice, chances))
        return choice, total

    def highest(self, score: Score) -> Value:
        scores, look = self._tabulated(score), self.look

        def finite(arm: Index) -> Value:
            return maximum(scores[arm], -LARGEST[F64])

        leader, top = look.highest(finite, look.active)

        def weight(arm: Index) -> Value:
            leads = finite(arm) == top if self._policy.ties == "random" else leader == of(arm, U32)
            return where(scores[arm] == scores[arm], leads.to(F64), math.nan)

        return self._choice(weight)[0]

    def highest_draw(self, posterior: Callable[[Any], Posterior]) -> Value:
        look, parameters = self.look, [self._state.scratch(F64) for _ in range(2)]
        for arm in self.each_arm(unroll=False):
            for column, parameter in zip(parameters, given := posterior(arm), strict=True):
                column[arm.index] = parameter
        first, second = parameters
        kind, least = (Betas, 0) if isinstance(given, Beta) else (Normals, -math.inf)
        unsound = look.any(lambda arm: look.active(arm) & ~((first[arm] > least) & (second[arm] >= 0)))
        unbounded = look.any(lambda arm: look.active(arm) & (first[arm] == math.inf))  # untried arms come first

        def racing(arm: Index) -> Value:
            return look.active(arm) & ~unbounded & ~unsound

        beliefs = self._beliefs(kind)
        beliefs.update(lambda arm: (first[arm], second[arm]), racing)
        best = beliefs.best(racing)

        def weight(arm: Index) -> Value:
            return where(unsound, math.nan, where(unbounded, (first[arm] == math.inf).to(F64), maximum(0, best(arm))))

        return self._choice(weight)[0]

    def any_arm(self) -> Value:
        return self._choice(lambda _: 1)[0]

    def explore(self, probability: Operand, otherwise: Operand) -> Value:
        share = minimum(1, maximum(0, of(probability, F64)))
        even, choice = share / self.look.total(self.look.active), as_value(otherwise)
        return self._choice(lambda arm: even + (1 - share) * self.chance_of(arm, choice))[0]

    def either(self, probability: Operand, first: Operand, second: Operand) -> Value:
        share, choices = minimum(1, maximum(0, of(probability, F64))), (as_value(first), as_value(second))
        return self._choice(
            lambda arm: share * self.chance_of(arm, choices[0]) + (1 - share) * self.chance_of(arm, choices[1])
        )[0]

    def given(self, arm: Value, choose: Callable[[Arm], Value]) -> Value:
        look, sums = self.look, self._state.scratch(F64)
        for index in look.arms():
            sums[index] = 0
        for index in look.arms():
            chance, choice = self.chance_of(index, arm), choose(self.arm(of(index, U32)))
            for other in look.arms():
                sums[other] += where(chance == 0, 0, chance * self.chance_of(other, choice))
        return self._choice(sums.__getitem__)[0]

    def _drawn(self, weights: ArmValues) -> tuple[Value, Value]:
        return self._choice(weights.__getitem__)

    def softmax(self, score: Score) -> Lottery:
        top = self.greatest(score)
        return self.in_proportion(self.table(lambda arm: exp(score(arm) - top)))

    def greatest(self, score: Score, rarely: bool = True) -> Value:
        return super().greatest(lambda arm: where(self.look.active(arm.index), score(arm), -math.inf), rarely)

    def total(self, score: Score, kind: Kind = F64) -> Value:
        return super().total(lambda arm: where(self.look.active(arm.index), score(arm), 0), kind)

    def _fail(self, condition: Value, message: str, step: Operand = 0) -> None:
        super()._fail(condition & self.look.going, message, step)


class CheckedChanceAgent(ChanceAgent, CheckedAgent):
    """For a plug-in, which may do things that leave its chances unknown."""

    @cached_property
    def _own_uses(self) -> set[int]:
        return set()

    def _own_use(self, choice: Operand) -> Value:
        copy = as_value(choice) * 1
        self._own_uses.add(id(copy.code))
        return copy

    def explore(self, probability: Operand, otherwise: Operand) -> Value:
        return super().explore(probability, self._own_use(otherwise))

    def either(self, probability: Operand, first: Operand, second: Operand) -> Value:
        return super().either(probability, self._own_use(first), self._own_use(second))

    def given(self, arm: Value, choose: Callable[[Arm], Value]) -> Value:
        return super().given(self._own_use(arm), lambda arm: self._own_use(choose(arm)))

    def pulled(self, arm: Value) -> Value:
        choice = self._own_use(arm)
        if any(id(reader) not in self._own_uses for reader in readers([made for made, _ in self._choices])):
            _refuse("an arm that it has picked may only go to `where`, `explore`, `either` or `given`, or be returned")
        return choice

    def _choice(self, weight: Callable[[Index], Value | float]) -> tuple[Value, Value]:
        if scope.repeats():
            _refuse("it cannot pick an arm in a loop or a score")
        return super()._choice(weight)

    def chance(self, probability: Operand) -> NoReturn:
        _refuse("it must use `explore` or `either` in place of `chance`")

    @property
    def random(self) -> NoReturn:
        _refuse("it cannot use `agent.random`; `highest_draw` takes a beta or normal posterior")

    def value(self, *_: object, **__: object) -> NoReturn:
        _refuse("it cannot keep a memory of its own")

    per_arm = value


def _refuse(cause: str) -> NoReturn:
    raise TypeError(f"'looks' needs the chance that it pulls each arm, so {cause}")
