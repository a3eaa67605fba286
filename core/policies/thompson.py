from typing import Annotated, Literal

from banditgrid.core.toolkit import POSITIVE, Agent, Amount, Beta, Fading, Number, Value, maximum


class Thompson(Fading):
    """The highest draw from Beta(a + wins, b + losses). A reward r is a win with probability r."""

    policy: Literal["thompson"]
    a: Annotated[Number, POSITIVE] = 1
    b: Annotated[Number, POSITIVE] = 1

    unit_rewards = True

    def choose(self, agent: Agent) -> Value:
        a, b = agent.number(self.a), agent.number(self.b)
        return agent.highest_draw(lambda arm: Beta(a + arm.total, b + maximum(arm.n - arm.total, 0)))

    def observe(self, agent: Agent, reward: Value) -> Value:
        return reward if agent.binary else agent.chance(reward).to(agent.kind)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 2.1 * arms
