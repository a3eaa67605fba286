from typing import Annotated, Literal

from banditgrid.core.toolkit import NON_NEGATIVE, Agent, Contextual, Number, Value, fused


class LinUcb(Contextual):
    """The highest m + `alpha` w: the disjoint LinUCB of Li, Chu, Langford and Schapire (2010)."""

    policy: Literal["linucb"]
    alpha: Annotated[Number, NON_NEGATIVE] = 1

    def choose(self, agent: Agent) -> Value:
        (mean, width), alpha = agent.model.predict(), agent.number(self.alpha)
        return agent.highest(lambda arm: fused(alpha, width(arm), mean(arm)))
