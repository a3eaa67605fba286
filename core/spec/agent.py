"""An agent in a spec, and the register of policies: the files in `core/policies`, and installed plug-ins."""

import hashlib
import inspect
import logging
import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import model_validator

from banditgrid.core.spec.base import Name, tag_of, tagged
from banditgrid.core.spec.domains import Amount, Bools
from banditgrid.core.spec.family import Lookup
from banditgrid.core.spec.trial import TrialKeys

ENTRY_POINTS = "banditgrid.policies"

log = logging.getLogger(__name__)


class Learning(NamedTuple):
    """How rewards become Q and N. The defaults give plain sample averages."""

    initial: float | str | list[float | str] = 0
    initial_weight: float | str = 0
    step_size: float | str | None = None
    window: float | str | None = None
    discount: float | str | None = None


class AgentSpec(TrialKeys):
    """An entry of `agents`, as planning sees it. `Policy` adds the code that plays."""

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

    @property
    def built_in(self) -> bool:
        return self.policy in _built_in()

    def common(self, key: str) -> Any:
        """A key that every agent takes; or None, if a plug-in has a parameter of its own by that name."""
        authored = (base for base in type(self).__mro__ if not base.__module__.startswith("banditgrid."))
        return None if any(key in inspect.get_annotations(base) for base in authored) else getattr(self, key)

    def learning(self) -> Learning:
        return Learning()

    def exact_obstacle(self) -> str | None:
        if not self.solvable:
            return f"{self.policy} draws numbers or keeps a memory of its own, beyond each arm's pulls and wins"
        return self._order_obstacle()

    def _order_obstacle(self) -> str | None:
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
def _built_in() -> dict[str, type[AgentSpec]]:
    built_in = import_module("banditgrid.core.policies")
    modules = [import_module(f"{built_in.__name__}.{file.name}") for file in pkgutil.iter_modules(built_in.__path__)]
    return {
        tag_of(member, "policy"): member
        for module in modules
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, AgentSpec) and member.__module__ == module.__name__
    }


@cache
def policies() -> dict[str, type[AgentSpec]]:
    known = dict(_built_in())
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.value):
        try:
            policy = point.load()
            if not issubclass(policy, AgentSpec) or tag_of(policy, "policy") in known:
                raise TypeError("it is not a Policy with a name of its own")
        except Exception as error:  # one broken plug-in must not take the other policies with it
            log.warning("the policy plug-in %s is left out: %r", point.value, error)
        else:
            known[tag_of(policy, "policy")] = policy
    return known


@cache
def fingerprints() -> dict[str, str]:
    """Equal on machines where the policy gives the same bits. The engine's version covers the built-in ones."""

    def of_file(policy: type[AgentSpec]) -> str:
        return hashlib.sha256(Path(inspect.getfile(policy)).read_bytes()).hexdigest()[:16]

    return {name: "built-in" if name in _built_in() else of_file(policy) for name, policy in policies().items()}


ANY_POLICY = tagged("policy", policies)
