from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import Field, SerializeAsAny

from banditgrid.core.spec.base import Model, tagged
from banditgrid.core.toolkit import (
    COUNT,
    F64,
    FRACTION,
    POSITIVE,
    PROBABILITY,
    TIMED,
    Agent,
    Guessing,
    Number,
    Value,
    exp,
    log,
    where,
)


class Schedule(Model):
    schedule: str

    @abstractmethod
    def decayed(self, agent: Agent, epsilon: Value, elapsed: Value) -> Value: ...


class Harmonic(Schedule):
    """epsilon x `scale` / (`scale` + t - 1)"""

    schedule: Literal["harmonic"]
    scale: Annotated[Number, POSITIVE]

    def decayed(self, agent: Agent, epsilon: Value, elapsed: Value) -> Value:
        scale = agent.number(self.scale, F64)
        return epsilon * scale / (scale + elapsed)


class Geometric(Schedule):
    """epsilon x `rate`^(t - 1)"""

    schedule: Literal["exponential"]
    rate: Annotated[Number, FRACTION]

    def decayed(self, agent: Agent, epsilon: Value, elapsed: Value) -> Value:
        return epsilon * exp(elapsed * log(agent.number(self.rate, F64)))


class Linear(Schedule):
    """A straight line from epsilon at step 1 to `final` at step `until`, and flat after it."""

    schedule: Literal["linear"]
    until: Annotated[Number, COUNT]
    final: Annotated[Number, PROBABILITY]

    def decayed(self, agent: Agent, epsilon: Value, elapsed: Value) -> Value:
        length, final = agent.number(self.until, F64) - 1, agent.number(self.final, F64)
        return where(elapsed < length, epsilon + (final - epsilon) * (elapsed / length), final)


_ANY_SCHEDULE = tagged("schedule", lambda: {"harmonic": Harmonic, "exponential": Geometric, "linear": Linear})


class EpsilonGreedy(Guessing):
    """With probability `epsilon` any arm, the best included, and otherwise the highest Q."""

    policy: Literal["epsilon_greedy"]
    epsilon: Annotated[Number, PROBABILITY, TIMED]
    decay: Annotated[SerializeAsAny[Schedule], _ANY_SCHEDULE] | None = Field(
        default=None, description="A `schedule` by which `epsilon` falls."
    )

    solvable = True

    def choose(self, agent: Agent) -> Value:
        return agent.highest(lambda arm: arm.q)

    def exploring(self, agent: Agent) -> Value:
        epsilon = agent.number(self.epsilon, F64)
        return self.decay.decayed(agent, epsilon, agent.age - 1) if self.decay else epsilon
