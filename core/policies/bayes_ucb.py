from typing import Annotated, Literal

from banditgrid.core.toolkit import BY_ARM, Agent, Amount, Arm, BetaPrior, Domain, Numbers, Value, beta_quantile

_SHAPE = Domain("above 0", 0, open=True, smallest=1e-6, largest=1e9)  # beyond these, quantiles lose their digits


class BayesUcb(BetaPrior):
    """The highest 1 - 1/t quantile of Beta(`a` + wins, `b` + losses) (Kaufmann, Cappé and Garivier, 2012)."""

    policy: Literal["bayes_ucb"]
    a: Annotated[Numbers, _SHAPE, BY_ARM] = 1
    b: Annotated[Numbers, _SHAPE, BY_ARM] = 1

    solvable = True

    def choose(self, agent: Agent) -> Value:
        tail = 1 / agent.age

        def quantile_less_one(arm: Arm) -> Value:
            wins, losses = self.posterior(agent, arm)
            return -beta_quantile(tail, losses, wins)

        return agent.highest(quantile_less_one)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 15 + 20 * arms
