from typing import Literal

from banditgrid.core.toolkit import Agent, Contextual, Value


class LinearGreedy(Contextual):
    """The highest m. It explores only by `epsilon` or `burn_in`."""

    policy: Literal["linear_greedy"]

    uses_widths = False

    def choose(self, agent: Agent) -> Value:
        return agent.highest(agent.model.means())
