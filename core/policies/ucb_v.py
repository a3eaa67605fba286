from typing import Literal

from banditgrid.core.toolkit import Agent, Amount, Arm, Policy, Value, fused, sqrt


class UcbV(Policy):
    """Untried arms first, and then the highest Q + sqrt(2 V ln t / N) + 3 ln t / N.

    Audibert, Munos and Szepesvári (2009).
    """

    policy: Literal["ucb_v"]

    unit_rewards = solvable = True

    def choose(self, agent: Agent) -> Value:
        spread, slack = agent.keep(lambda arm: sqrt(2 * arm.variance / arm.n)), agent.keep(lambda arm: 3 / arm.n)
        root = sqrt(agent.log_t)

        def score(arm: Arm) -> Value:
            return arm.if_tried(fused(root, fused(root, slack(arm), spread(arm)), arm.q))

        return agent.highest(score)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 0.2 + 0.14 * arms
