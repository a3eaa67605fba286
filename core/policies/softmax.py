from typing import Annotated, Literal

from banditgrid.core.toolkit import POSITIVE, Agent, Guessing, Number, Value


class Softmax(Guessing):
    """In proportion to exp(Q / temperature)."""

    policy: Literal["softmax"]
    temperature: Annotated[Number, POSITIVE]

    solvable = True

    def choose(self, agent: Agent) -> Value:
        return agent.softmax(lambda arm: arm.q, agent.number(self.temperature)).arm

    def nanoseconds(self) -> float:
        return 0.2
