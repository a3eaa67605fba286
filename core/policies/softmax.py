from typing import Annotated, Literal

from banditgrid.core.toolkit import (
    POSITIVE,
    TIMED,
    Agent,
    Amount,
    Guessing,
    Number,
    Value,
    Variable,
    exp,
    uses_t,
    when,
    where,
)


class Softmax(Guessing):
    """In proportion to exp(Q / `temperature`)."""

    policy: Literal["softmax"]
    temperature: Annotated[Number, POSITIVE, TIMED]

    solvable = True

    def choose(self, agent: Agent) -> Value:
        if uses_t(self.temperature):
            temperature = agent.number(self.temperature)
            return agent.softmax(lambda arm: arm.q / temperature).arm
        # Only the pulled arm's weight changes, until the level that they are measured from has to follow Q.
        level = agent.value("level")
        weight = agent.keep(lambda arm: exp((arm.q - level.value) / agent.number(self.temperature)))
        lottery = agent.in_proportion(weight)
        chosen = Variable(lottery.arm)
        with when(adrift := (lottery.total < 1e-15) | (lottery.total > 1e15), likely=False):
            level.value = where(adrift, agent.greatest(lambda arm: arm.q, rarely=True), level.value)
            agent.refresh()
            chosen.value = where(adrift, agent.in_proportion(weight).arm, chosen.value)
        return chosen.value

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.1 + 0.28 * arms if uses_t(self.temperature) else 0.3 + 1.5 * super().nanoseconds(arms)
