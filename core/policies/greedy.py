from typing import Literal

from banditgrid.core.toolkit import Agent, Guessing, Value


class Greedy(Guessing):
    """The highest Q."""

    policy: Literal["greedy"]

    solvable = True

    def choose(self, agent: Agent) -> Value:
        return agent.highest(lambda arm: arm.q)
