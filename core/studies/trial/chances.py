"""A policy's own `choose`, run to give the chance that it pulls each active arm."""

import math
from collections.abc import Callable
from typing import Any

from banditgrid.core.kernel.agent.agent import Agent, Lottery
from banditgrid.core.kernel.agent.estimates import Score
from banditgrid.core.kernel.agent.groups import ArmValues
from banditgrid.core.kernel.agent.posterior import Beta, Posterior
from banditgrid.core.kernel.memory.state import Index, PerArm
from banditgrid.core.lanes.maths import LARGEST, exp, maximum
from banditgrid.core.lanes.values import F64, U32, Operand, Value, of, where
from banditgrid.core.studies.trial.beliefs import BeliefsOf
from banditgrid.core.studies.trial.look import Look
from banditgrid.core.studies.trial.posteriors import Betas, Normals

_FIRST_CHOICE = 2**20  # past every arm's number


class ChanceAgent(Agent):
    """Where another agent draws an arm, this one notes every arm's chance, and gives a number that stands for them."""

    look: Look

    def __init__(self, beliefs: BeliefsOf, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._beliefs = beliefs
        self._choices: list[PerArm] = []

    def chance_of(self, arm: Index, choice: Value) -> Value:
        """`choice` is an arm, or comes from this agent. One that went wrong gives NaN."""
        found = (choice == of(arm, U32)).to(F64)
        for number, chances in enumerate(self._choices, _FIRST_CHOICE):
            found = where(choice == number, chances[arm], found)
        return found

    def _choice(self, weight: Callable[[Index], Value | float]) -> tuple[Value, Value]:
        """In proportion to the active arms' weights, with their sum."""
        look, chances = self.look, self._state.scratch(F64)
        for arm in look.arms():
            own = of(weight(arm), F64)
            chances[arm] = where(look.active(arm), where(own >= 0, own, math.nan), 0)
        total = look.total(chances.__getitem__)
        for arm in look.arms():
            chances[arm] /= total
        self._choices.append(chances)
        return of(_FIRST_CHOICE + len(self._choices) - 1, U32).spread(), total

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
        unbounded = look.any(lambda arm: look.active(arm) & (first[arm] == math.inf))  # untried arms come first

        def racing(arm: Index) -> Value:
            return look.active(arm) & ~unbounded

        beliefs = self._beliefs(Betas if isinstance(given, Beta) else Normals)
        beliefs.update(lambda arm: (first[arm], second[arm]), racing)
        best = beliefs.best(racing)
        return self._choice(lambda arm: where(unbounded, (first[arm] == math.inf).to(F64), maximum(0, best(arm))))[0]

    def any_arm(self) -> Value:
        return self._choice(lambda _: 1)[0]

    def explore(self, probability: Operand, otherwise: Operand) -> Value:
        even = probability / self.look.total(self.look.active)
        return self._choice(lambda arm: even + (1 - probability) * self.chance_of(arm, of(otherwise, U32)))[0]

    def _drawn(self, weights: ArmValues) -> tuple[Value, Value]:
        return self._choice(weights.__getitem__)

    def softmax(self, score: Score) -> Lottery:
        top = self.greatest(score)
        return self.in_proportion(self.table(lambda arm: exp(score(arm) - top)))

    def greatest(self, score: Score) -> Value:
        return super().greatest(lambda arm: where(self.look.active(arm.index), score(arm), -math.inf))

    def fail_where(self, condition: Value, message: str) -> None:
        super().fail_where(condition & self.look.going, message)
