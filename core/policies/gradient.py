from typing import Annotated, Literal

from pydantic import Field, StrictBool

from banditgrid.core.toolkit import POSITIVE, U32, Agent, Amount, Number, Policy, Pull, Value, of, put, where


class Gradient(Policy):
    """A softmax of preferences that climb the gradient of the reward (Sutton and Barto, section 2.8)."""

    policy: Literal["gradient"]
    step_size: Annotated[Number, POSITIVE] = Field(description="How far each reward moves the preferences.")
    baseline: StrictBool = Field(default=True, description="Measures rewards against their mean so far.")

    notes_per_arm = 1

    def choose(self, agent: Agent) -> Value:
        preferences = agent.per_arm("preference")
        lottery = agent.softmax(lambda arm: arm[preferences])
        unit = (1 / lottery.total).to(agent.kind)
        for arm in agent.each_arm():
            agent.note("chance", lottery.weight(arm) * unit, arm)
        return lottery.arm

    def learn(self, agent: Agent, pull: Pull) -> None:
        preferences, advantage = agent.per_arm("preference"), pull.reward
        if self.baseline:
            seen, earned = agent.value("seen"), agent.value("earned")
            seen.value += where(pull.counts, of(1, agent.kind), 0)
            earned.value += where(pull.counts, pull.reward, 0)
            advantage -= earned.value / seen.value
        push = where(pull.counts, agent.number(self.step_size) * advantage, 0)
        for arm in agent.each_arm():
            pulled = (pull.arm == of(arm.index, U32)).to(agent.kind)
            preferences[arm.index] += push * (pulled - pull.noted("chance", arm))

    def forget(self, agent: Agent, arm: Value, only: Value) -> None:
        preferences = agent.per_arm("preference")
        put(arm, {preferences: agent.mean_of_others(arm, lambda other: other[preferences])}, only)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.1 + 0.28 * arms
