from typing import Annotated, Literal

from banditgrid.core.toolkit import BY_ARM, POSITIVE, Agent, Amount, Arm, Beta, Fading, Numbers, Value, maximum


class Thompson(Fading):
    """The highest draw from Beta(a + wins, b + losses). A reward r is a win with probability r."""

    policy: Literal["thompson"]
    a: Annotated[Numbers, POSITIVE, BY_ARM] = 1
    b: Annotated[Numbers, POSITIVE, BY_ARM] = 1

    unit_rewards = True

    def choose(self, agent: Agent) -> Value:
        a, b = (self.b, self.a) if agent.mirrored else (self.a, self.b)

        def posterior(arm: Arm) -> Beta:
            wins = arm.total
            return Beta(agent.number_of(arm, a) + wins, agent.number_of(arm, b) + maximum(arm.n - wins, 0))

        return agent.highest_draw(posterior)

    def observe(self, agent: Agent, reward: Value) -> Value:
        return reward if agent.binary else agent.chance(reward).to(agent.kind)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 2.1 * arms
