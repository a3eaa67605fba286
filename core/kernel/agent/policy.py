"""What a policy's author subclasses."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar, Self

from pydantic import Field, StrictBool, model_validator

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.knowledge.context import AgentContext
from banditgrid.core.kernel.agent.knowledge.estimates import Arm
from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.agent.knowledge.posterior import Beta
from banditgrid.core.kernel.decision import Verdict
from banditgrid.core.lanes.maths import maximum
from banditgrid.core.lanes.values import F64, Value
from banditgrid.core.spec.agent import BY_ARM, AgentSpec, Learning
from banditgrid.core.spec.base import Number, Numbers, refuse
from banditgrid.core.spec.domains import COUNT, FRACTION, NON_NEGATIVE, POSITIVE, REAL
from banditgrid.core.spec.model import Spec


@dataclass(frozen=True, eq=False)
class Pull:
    """A pull whose reward has arrived."""

    arm: Value
    reward: Value
    counts: Value
    """False in the lanes that must ignore it, as after turnover has replaced its arm."""
    _step: Value
    _history: History
    _agent: Agent

    @property
    def context(self) -> AgentContext:
        """The one that it was made in."""
        return self._agent.context_at(self._step)

    def noted(self, name: str, arm: Arm | None = None) -> Value:
        """What `Agent.note` was given at the time of the pull."""
        read = partial(self._history.read, f"own {name}", self._step)
        return arm.read(lambda arm: read(arm.index)) if arm else read()


class Policy(AgentSpec):
    """A rule for choosing arms. Its methods run once, to write the kernel, on values that stand for many games."""

    @abstractmethod
    def choose(self, agent: Agent) -> Value:
        """The arm to pull."""

    def exploring(self, agent: Agent) -> Value | None:
        """The chance that this step goes to any arm, in place of the choice."""
        return None if (epsilon := self.common("epsilon")) is None else agent.number(epsilon, F64)

    def overruled(self, agent: Agent, arm: Value, say: Value) -> None:
        """Keys such as `epsilon` left the choice only the chance `say`, and spread the rest evenly. `arm` is pulled."""

    def observe(self, agent: Agent, reward: Value) -> Value:
        """What the agent learns in place of a reward."""
        return reward

    def learn(self, agent: Agent, pull: Pull) -> None:
        """Take in a pull whose reward has arrived. Q and N are kept already."""

    def forget(self, agent: Agent, arm: Value, only: Value) -> None:
        """Turnover has replaced `arm` in the lanes where `only` holds. Q and N are reset already."""

    def verdict(self, agent: Agent) -> Verdict:
        """After each step's learning: whether the run stops, and with which winner. Only for a policy that can stop."""
        raise NotImplementedError

    @property
    def stops_itself(self) -> bool:
        return getattr(type(self), "verdict", Policy.verdict) is not Policy.verdict

    @property
    def plain_rewards(self) -> bool:
        """It learns rewards of 0 and 1 as they are."""
        return type(self).observe in (Policy.observe, BetaPrior.observe)

    def exact_obstacle(self) -> str | None:
        return super().exact_obstacle() or (None if self.plain_rewards else "`observe` changes what it learns")

    def looks_obstacle(self) -> str | None:
        """Why its chance of pulling each arm does not follow from each arm's rewards, if that shows without tracing."""
        if self.stops_itself:
            return f"{self.policy} takes the arms in an order of its own, and may stop after any pull"
        if type(self).learn is not Policy.learn:
            return f"{self.policy} learns from one pull at a time"
        return self._order_obstacle()


class Guessing(Policy):
    """Adds a first guess for Q, and a constant step size."""

    initial: Annotated[Numbers, REAL] = Field(
        default=0, description="Q before any reward: a number, or one for each arm."
    )
    initial_weight: Annotated[Number, NON_NEGATIVE] = Field(
        default=0, description="How many rewards `initial` is worth."
    )
    step_size: Annotated[Number | None, FRACTION] = Field(
        default=None, description="Each reward moves Q by this part of the gap, in place of averaging."
    )

    takes_guess = True

    def learning(self) -> Learning:
        own = super().learning()
        return own._replace(initial=self.initial, initial_weight=self.initial_weight, step_size=self.step_size)


class Fading(Policy):
    """Adds a sliding window or a discount."""

    window: Annotated[Number | None, COUNT] = Field(
        default=None, description="Only the rewards of the last so many steps count."
    )
    discount: Annotated[Number | None, FRACTION] = Field(
        default=None, description="Each step multiplies the weight of all past rewards by this."
    )

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if self.window is not None and self.discount is not None:
            refuse("an agent takes a window or a discount, not both", "discount")
        return self

    def learning(self) -> Learning:
        return super().learning()._replace(window=self.window, discount=self.discount)


class BetaPrior(Policy):
    """Adds a beta prior for each arm. A reward r is a win with probability r."""

    a: Annotated[Numbers, POSITIVE, BY_ARM] = Field(
        default=1, description="The prior's wins: a number, or one for each arm."
    )
    b: Annotated[Numbers, POSITIVE, BY_ARM] = Field(default=1, description="The prior's losses.")

    unit_rewards = True

    def prior(self, mirrored: bool) -> tuple[float | str | list[float | str], ...]:
        """`a` and `b` for the wins and the losses that it learns."""
        return (self.b, self.a) if mirrored else (self.a, self.b)

    def posterior(self, agent: Agent, arm: Arm) -> Beta:
        (a, b), wins = self.prior(agent.mirrored), arm.total
        return Beta(agent.number_of(arm, a) + wins, agent.number_of(arm, b) + maximum(arm.n - wins, 0))

    def observe(self, agent: Agent, reward: Value) -> Value:
        return reward if agent.binary else agent.chance(reward).to(agent.kind)


class Contextual(Policy):
    """Adds the context, with a 1 appended if `intercept`, and a ridge regression on it for each arm."""

    ridge: Annotated[Number, POSITIVE] = Field(default=1, description="The penalty of each arm's regression.")
    intercept: StrictBool = Field(default=True, description="Appends a 1 to the context.")

    uses_widths: ClassVar[bool] = True
    """For estimates of time alone."""

    def learning(self) -> Learning:
        return super().learning()._replace(ridge=self.ridge, intercept=self.intercept)


def policy_of(spec: Spec, agent: int) -> Policy:
    policy = spec.agents[agent]
    assert isinstance(policy, Policy)
    return policy
