from typing import Annotated, Literal

from banditgrid.core.toolkit import COUNT, F64, U32, Agent, Amount, Number, Policy, Value, Variable, when, where


class ExploreThenCommit(Policy):
    """The arms in turn until each has N >= `pulls`, and then for good the highest Q."""

    policy: Literal["explore_then_commit"]
    pulls: Annotated[Number, COUNT]

    steady = True

    def choose(self, agent: Agent) -> Value:
        pulls, choice = agent.number(self.pulls), agent.value("choice plus one", U32)
        with when((agent.age > agent.number(self.pulls, F64) * agent.arms) & (choice.value == 0)):
            ready = Variable(choice.value == 0)
            for arm in agent.each_arm():
                ready.value &= arm.n >= pulls
            with when(ready.value):
                best = agent.highest(lambda arm: arm.total / arm.n)
                choice.value = where(ready.value, best + 1, choice.value)
        return where(choice.value == 0, agent.in_turn(), choice.value - 1)

    def looks_obstacle(self) -> str | None:
        return "explore_then_commit takes the arms in turn; use 'burn_in', or uniform with a 'stop'"

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.0
