"""A plug-in that follows the released manual. The stored experiments hold a hash of this file, so never edit it."""

from typing import Annotated, Literal

from banditgrid.core.toolkit import POSITIVE, U32, Agent, Number, Policy, Value, log, sqrt, where


class Restless(Policy):
    """Stays with an arm while it pays, and otherwise takes the highest Q + c G / sqrt(N), for Gumbel noise G."""

    policy: Literal["restless"]
    c: Annotated[Number, POSITIVE] = 0.5

    def choose(self, agent: Agent) -> Value:
        width = agent.keep(lambda arm: agent.number(self.c) / sqrt(arm.n))

        def score(arm):
            noise = -log(-log(agent.random.uniform(agent.kind)))
            return arm.if_tried(arm.q + width(arm) * noise)

        kept = agent.value("kept plus one", U32).value
        return where(kept > 0, kept - 1, agent.highest(score))

    def learn(self, agent, pull):
        agent.value("kept plus one", U32).value = where(pull.counts & (pull.reward > 0), pull.arm + 1, 0)
