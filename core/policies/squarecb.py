from typing import Annotated, Literal

from banditgrid.core.toolkit import NON_NEGATIVE, U32, Agent, Amount, Arm, Contextual, Number, Value, of, sqrt, where


class SquareCb(Contextual):
    """Each arm but the leader with probability 1 / (K + `gamma` sqrt(t) gap), as in Foster and Rakhlin (2020)."""

    policy: Literal["squarecb"]
    gamma: Annotated[Number, NON_NEGATIVE] = 10

    uses_widths = False

    def choose(self, agent: Agent) -> Value:
        mean = agent.model.means()
        leader, top, rate = agent.highest(mean), agent.greatest(mean), agent.number(self.gamma) * sqrt(agent.t)

        def leads(arm: Arm) -> Value:
            return leader == of(arm.index, U32)

        chance = agent.table(lambda arm: where(leads(arm), 0, 1 / (agent.arms + rate * (top - mean(arm)))))
        rest = 1 - agent.total(chance)
        return agent.in_proportion(lambda arm: where(leads(arm), rest, chance(arm))).arm

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.5 * arms
