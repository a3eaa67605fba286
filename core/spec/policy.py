"""What a policy is, and the register of them: the files in `core/policies`, and installed plug-ins."""

import hashlib
import inspect
import logging
import pkgutil
from abc import abstractmethod
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from banditgrid.core import policies as built_in
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.base import Model, Name, Number, Numbers, refuse, tag_of, tagged
from banditgrid.core.spec.domains import COUNT, FRACTION, NON_NEGATIVE, REAL, Amount, Bools
from banditgrid.core.spec.family import Lookup

if TYPE_CHECKING:
    from banditgrid.core.kernel.agent import Agent
    from banditgrid.core.kernel.feedback import Pull

ENTRY_POINTS = "banditgrid.policies"

log = logging.getLogger(__name__)


class Learning(NamedTuple):
    """How rewards become Q and N. The defaults give plain sample averages."""

    initial: float | str | list[float | str] = 0
    initial_weight: float | str = 0
    step_size: float | str | None = None
    window: float | str | None = None
    discount: float | str | None = None


class Policy(Model):
    """A rule for choosing arms. Its methods run once, to write the kernel, on values that stand for many games."""

    policy: str
    name: Name = ""
    ties: Literal["random", "first", "last"] = "random"

    unit_rewards: ClassVar[bool] = False
    """Refuse arms that can pay outside [0, 1]."""
    solvable: ClassVar[bool] = False
    """The choice depends on nothing but the step and each arm's pulls and wins, so `method: exact` applies."""
    notes_per_arm: ClassVar[int] = 0
    """How many numbers it notes for each arm at each pull."""

    @model_validator(mode="before")
    @classmethod
    def _name_after_the_policy(cls, data: Any) -> Any:
        return {**data, "name": data.get("policy")} if isinstance(data, Mapping) and data.get("name") is None else data

    @abstractmethod
    def choose(self, agent: "Agent") -> Value:
        """The arm to pull."""

    def observe(self, agent: "Agent", reward: Value) -> Value:
        """What the agent learns in place of a reward."""
        return reward

    def learn(self, agent: "Agent", pull: "Pull") -> None:
        """Take in a pull whose reward has arrived. Q and N are kept already."""

    def forget(self, agent: "Agent", arm: Value, only: Value) -> None:
        """Turnover has replaced `arm` in the lanes where `only` holds. Q and N are reset already."""

    def learning(self) -> Learning:
        return Learning()

    def exact_obstacle(self) -> str | None:
        if not self.solvable:
            return f"{self.policy} draws numbers or keeps a memory of its own, beyond each arm's pulls and wins"
        for name in ("step_size", "window", "discount"):
            if getattr(self.learning(), name) is not None:
                return f"with a {name}, choices depend on the order of the rewards"
        return None

    def fits_32_bits(self, lookup: Lookup) -> bool | Bools:
        """The cells in which single precision is enough, given moderate parameters and rewards."""
        return True

    def nanoseconds(self, arms: Amount) -> Amount:
        """About how long a choice takes on the reference core. This is for scores that change one arm at a time."""
        return np.minimum(0.05 * arms, 4.5 + 0.012 * arms)


class Guessing(Policy):
    """Adds a first guess for Q, and a constant step size."""

    initial: Annotated[Numbers, REAL] = 0
    initial_weight: Annotated[Number, NON_NEGATIVE] = 0
    step_size: Annotated[Number | None, FRACTION] = None

    def learning(self) -> Learning:
        own = super().learning()
        return own._replace(initial=self.initial, initial_weight=self.initial_weight, step_size=self.step_size)


class Fading(Policy):
    """Adds a sliding window or a discount."""

    window: Annotated[Number | None, COUNT] = None
    discount: Annotated[Number | None, FRACTION] = None

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if self.window is not None and self.discount is not None:
            refuse("an agent takes a window or a discount, not both", "discount")
        return self

    def learning(self) -> Learning:
        return super().learning()._replace(window=self.window, discount=self.discount)


@cache
def _built_in() -> dict[str, type[Policy]]:
    modules = [import_module(f"{built_in.__name__}.{file.name}") for file in pkgutil.iter_modules(built_in.__path__)]
    return {
        tag_of(member, "policy"): member
        for module in modules
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, Policy) and member.__module__ == module.__name__
    }


@cache
def policies() -> dict[str, type[Policy]]:
    known = dict(_built_in())
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.value):
        try:
            policy = point.load()
            if not issubclass(policy, Policy) or tag_of(policy, "policy") in known:
                raise TypeError("it is not a Policy with a name of its own")
        except Exception as error:  # one broken plug-in must not take the other policies with it
            log.warning("the policy plug-in %s is left out: %r", point.value, error)
        else:
            known[tag_of(policy, "policy")] = policy
    return known


@cache
def fingerprints() -> dict[str, str]:
    """Equal on machines where the policy gives the same bits. The engine's version covers the built-in ones."""

    def of_file(policy: type[Policy]) -> str:
        return hashlib.sha256(Path(inspect.getfile(policy)).read_bytes()).hexdigest()[:16]

    return {name: "built-in" if name in _built_in() else of_file(policy) for name, policy in policies().items()}


ANY_POLICY = tagged("policy", policies)
