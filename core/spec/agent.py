"""An agent in a spec: the keys that every policy takes, and what planning needs to know of it."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, get_origin

import numpy as np
from pydantic import Field, model_validator

from banditgrid.core.spec.base import Model, Name, Number, refuse, tag_of
from banditgrid.core.spec.domains import COUNT, NON_NEGATIVE, PROBABILITY, REAL, TIMED, WHOLE, Amount, Bools, Floats
from banditgrid.core.spec.family import Lookup, stacked
from banditgrid.core.spec.plugins import supplied
from banditgrid.core.spec.precomputed import Precomputed
from banditgrid.core.spec.scale import Scale
from banditgrid.core.spec.trial import GlrStop, TrialKeys

BY_ARM = "may be a list with a number for each arm"
"""Beside a domain in an annotation."""

Fault: TypeAlias = tuple[bool | Bools, str, str]
"""In which cells, under which key, and why."""


class Learning(NamedTuple):
    """How rewards become Q and N. The defaults give plain sample averages."""

    initial: float | str | list[float | str] = 0
    initial_weight: float | str = 0
    step_size: float | str | None = None
    window: float | str | None = None
    discount: float | str | None = None
    scale: Scale = Scale()
    ridge: float | str | None = None
    """Of the regression on the context, for an agent that sees one."""
    intercept: bool = False

    def guesses(self, lookup: Lookup) -> Floats:
        """`initial` on the agent's scale, as [cell, arm] or what broadcasts to that."""
        return self.scale.of(
            stacked(lookup, self.initial if isinstance(self.initial, list) else [self.initial]), lookup
        )


class Restart(Model):
    """Forget all when the two halves of an arm's last `window` rewards differ in sum by more than `threshold`."""

    window: Annotated[Number, COUNT]
    threshold: Annotated[Number, NON_NEGATIVE]
    every: Annotated[Number | None, COUNT] = Field(
        default=None, description="The first K of each so many steps go to the arms in turn."
    )


class AgentSpec(TrialKeys):
    """An entry of `agents`, as planning sees it. `Policy` adds the code that plays."""

    policy: str
    name: Name = Field(default="", description="Its label in results; by default its policy.")
    ties: Literal["random", "first", "last"] = Field(
        default="random", description="Which of several equally good arms it takes."
    )
    burn_in: Annotated[Number | None, WHOLE] = Field(
        default=None, description="The first so many steps go to the arms in turn."
    )
    epsilon: Annotated[Number | None, PROBABILITY, TIMED] = Field(
        default=None, description="This share of its pulls goes to any arm."
    )
    range: Annotated[list[Number] | None, REAL] = Field(
        default=None, description="[low, high]: rescales rewards for a policy that needs them in [0, 1]."
    )
    restart: Restart | None = None

    takes_guess: ClassVar[bool] = False
    """It has the parameter `initial`."""
    unit_rewards: ClassVar[bool] = False
    """Refuse arms that can pay outside [0, 1], or outside a `range` that is rescaled to that."""
    bernoulli_only: ClassVar[bool] = False
    """Refuse all other arms."""
    steady: ClassVar[bool] = False
    """It seldom changes its arm, or changes it alike in all games. This is a hint for speed."""
    fixed_budget: ClassVar[bool] = False
    """It stops by itself, but only near the last step."""
    solvable: ClassVar[bool] = False
    """The choice depends on nothing but the step and each arm's pulls and wins, so `method: exact` applies."""
    notes_per_arm: ClassVar[int] = 0
    """How many numbers it notes for each arm at each pull."""

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """Defining a policy is enough to use it in this process."""
        if not cls.__module__.startswith("banditgrid."):
            is_named = (
                "policy" in inspect.get_annotations(cls)
                and get_origin(cls.model_fields["policy"].annotation) is Literal
            )
            name = tag_of(cls, "policy") if is_named else None
            if name in built_in_policies():
                raise TypeError(f"{name!r} is a built-in policy; give {cls.__name__} a name of its own")
            supplied.define(cls, name)

    @model_validator(mode="before")
    @classmethod
    def _name_after_the_policy(cls, data: Any) -> Any:
        return {**data, "name": data.get("policy")} if isinstance(data, Mapping) and data.get("name") is None else data

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if (ends := self.common("range")) is not None:
            if not self.unit_rewards:
                refuse(f"{self.policy} takes any rewards; 'range' is for policies that need them in [0, 1]", "range")
            if len(ends) != 2:
                refuse("a range is two numbers, [low, high]", "range")
        return self

    @property
    def built_in(self) -> bool:
        return self.policy in built_in_policies()

    def common(self, key: str) -> Any:
        """A key that every agent takes; or None, if a plug-in has a parameter of its own by that name."""
        authored = (base for base in type(self).__mro__ if not base.__module__.startswith("banditgrid."))
        return None if any(key in inspect.get_annotations(base) for base in authored) else getattr(self, key)

    @property
    def stops(self) -> bool:
        """It can end a run early."""
        return self.common("stop") is not None or self.stops_itself

    @property
    def stops_itself(self) -> bool:
        """Its policy can, with no `stop`."""
        return False

    def reward_ranges(self) -> list[tuple[float | str, ...]]:
        """Those that its policy and its rule need the rewards to stay in."""
        of_policy = [tuple(self.common("range") or (0, 1))] if self.unit_rewards else []
        return [*of_policy, (0, 1)] if isinstance(self.common("stop"), GlrStop) else of_policy

    def precomputed(self, mirrored: bool) -> Precomputed | None:
        """The table that `Agent.precomputed` reads, in a world whose rewards may be `mirrored` losses."""

    def learning(self) -> Learning:
        return Learning()

    @property
    def contextual(self) -> bool:
        return self.learning().ridge is not None

    def learning_in(self, lowest: bool, binary: bool) -> Learning:
        """In a world whose rewards may be losses, and may all be 0 or 1."""
        low, high = self.common("range") or (0, 1)
        mirrored = Scale(high, low, True) if binary or self.unit_rewards else Scale(0, -1, True)
        learning = self.learning()._replace(scale=mirrored if lowest else Scale(low, high))
        # A loss of 0 that nobody guessed would put untried arms ahead of all others.
        return learning if self.takes_guess else learning._replace(initial=learning.scale.zero)

    def lists(self) -> dict[str, list[float | str]]:
        """The parameters that give a number for each arm."""
        marked = {key: getattr(self, key) for key, field in type(self).model_fields.items() if BY_ARM in field.metadata}
        given = marked | {"initial": self.learning().initial}
        return {key: numbers for key, numbers in given.items() if isinstance(numbers, list)}

    def faults(self, lookup: Lookup) -> Iterator[Fault]:
        """Numbers that do not go together."""
        if restart := self.common("restart"):
            yield (
                lookup(restart.window) % 2 == 1,
                "restart",
                "the window of a restart has two halves, so it must be even",
            )
            if restart.every is not None:
                yield lookup(restart.every) < lookup("arms"), "restart", "'every' must leave a step for each arm"
        if ends := self.common("range"):
            yield lookup(ends[0]) >= lookup(ends[1]), "range", "the low end of a range must be below its high end"

    def exact_obstacle(self) -> str | None:
        if not self.solvable:
            return f"{self.policy} draws numbers or keeps a memory of its own, beyond each arm's pulls and wins"
        return "Bernoulli arms need no range" if self.common("range") else self._order_obstacle()

    def _order_obstacle(self) -> str | None:
        if self.common("restart"):
            return "with restarts, choices depend on the order of the rewards"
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


@cache
def built_in_policies() -> dict[str, type[AgentSpec]]:
    """Those in the files of `core/policies`."""
    built_in = import_module("banditgrid.core.policies")
    modules = [import_module(f"{built_in.__name__}.{file.name}") for file in pkgutil.iter_modules(built_in.__path__)]
    return {
        tag_of(member, "policy"): member
        for module in modules
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, AgentSpec) and member.__module__ == module.__name__
    }
