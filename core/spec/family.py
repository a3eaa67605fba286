"""What an arm family is, and the register of them. Each family is one file in `core/families`."""

import pkgutil
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, cast

import numpy as np
from pydantic import Field, model_validator

from banditgrid.core.errors import Location
from banditgrid.core.lanes.random import Random, Stream
from banditgrid.core.lanes.sample import Sample, one_by_one
from banditgrid.core.lanes.values import Value
from banditgrid.core.names import closest
from banditgrid.core.spec.base import (
    NUMBER,
    Checked,
    Model,
    Number,
    or_list,
    refuse,
    schema_of,
    shown,
    tag_of,
    tagged,
    text,
)
from banditgrid.core.spec.domains import (
    COUNT,
    PROBABILITY,
    REAL,
    TIMED,
    Amount,
    Bools,
    Domain,
    Floats,
    Interval,
    domains,
    leaves,
)
from banditgrid.core.spec.formulas.arithmetic import uses_t

Lookup: TypeAlias = Callable[[float | str], Amount]
"""Gives a number's value in each of some cells."""
Source: TypeAlias = float | str | Callable[[Lookup], Amount]
"""A number that a kernel reads when it runs: given, taken from an axis, or worked out from those."""


def stacked(lookup: Lookup, numbers: Iterable[float | str]) -> Floats:
    """A column for each number, and a row for each cell; or a single row if all cells have the same."""
    listed = list(numbers)
    swept = {index: lookup(number) for index, number in enumerate(listed) if isinstance(number, str)}
    table = np.empty((*np.broadcast_shapes((1,), *{np.shape(column) for column in swept.values()}), len(listed)))
    table[:] = [0 if isinstance(number, str) else number for number in listed]
    for index, column in swept.items():
        table[:, index] = column
    return table


class Distribution(NamedTuple):
    """An arm whose parameters are known, as its family's `sample` needs it."""

    mean: Value
    terms: tuple[Value, ...] = ()
    rounding: Value | None = None
    """For a mean that is worked out, the size of the numbers that went into it: it bounds the error."""


@cache
def families() -> dict[str, type["Family"]]:
    built_in = import_module("banditgrid.core.families")
    for module in pkgutil.iter_modules(built_in.__path__):
        import_module(f"{built_in.__name__}.{module.name}")
    return {tag_of(family, "family"): family for family in Family.__subclasses__()}


ANY_FAMILY = tagged("family", families)


def check_drawn(value: object, what: str = "a drawn parameter") -> "Family":
    """A family that something else than a reward is drawn from."""
    drawn = cast(Family, ANY_FAMILY.check(value))
    for key in _OF_ENTRY:
        if getattr(drawn, key) is not None:
            refuse(f"{what} takes no {key}; only an arm does", key)
    for location, number, _ in leaves(drawn):
        if uses_t(number):
            refuse(f"the parameters of {what} cannot depend on t; only an arm's own can", *location)
    for location, _ in drawn.linear():
        refuse(f"the parameters of {what} cannot depend on the context; only an arm's own can", *location)
    return drawn


def _check_number_or_drawn(value: object) -> object:
    return check_drawn(value) if isinstance(value, Mapping | Family) else NUMBER.check(value)


def _check_parameter(value: object) -> object:
    linear = (
        isinstance(value, Mapping)
        and "family" not in value
        and any(closest(key, LinearParameter.model_fields) for key in value)
    )
    return (
        LinearParameter.model_validate(value)
        if linear or isinstance(value, LinearParameter)
        else _check_number_or_drawn(value)
    )


def _check_weights(value: object) -> object:
    if not isinstance(value, Mapping | Family | list | tuple):
        refuse(f"{shown(value)} is not a list with a weight for each feature, or a family to draw them from")
    return check_drawn(value) if isinstance(value, Mapping | Family) else or_list(NUMBER).check(value)


def _drawn_schema() -> dict[str, object]:
    return {"type": "object", "properties": {"family": {"enum": list(families())}}, "required": ["family"]}


_NUMBER_OR_DRAWN = Checked(
    _check_number_or_drawn, lambda handler: {"anyOf": [*NUMBER.schema(handler)["anyOf"], _drawn_schema()]}
)
_WEIGHTS = Checked(
    _check_weights, lambda handler: {"anyOf": [{"type": "array", "items": NUMBER.schema(handler)}, _drawn_schema()]}
)
_PARAMETER = or_list(
    Checked(
        _check_parameter,
        lambda handler: {"anyOf": [*_NUMBER_OR_DRAWN.schema(handler)["anyOf"], schema_of(LinearParameter, handler)]},
    )
)

_OF_ENTRY = ("name", "count", "chance")
"""The keys that only an entry of `arms` takes, and not the family that a parameter is drawn from."""


class LinearParameter(Model):
    """`intercept` plus the context's features times `weights`, put through `link`. Each arm draws its own."""

    weights: Annotated["list[float | str] | Family", _WEIGHTS, REAL]
    intercept: Annotated["float | str | Family", _NUMBER_OR_DRAWN, REAL] = 0
    link: Literal["identity", "logistic"] = "identity"

    @model_validator(mode="after")
    def _check_intercept(self) -> Self:
        for place, _ in self.intercept.lists() if isinstance(self.intercept, Family) else ():
            refuse("an intercept is one number, so it cannot hold a list", "intercept", *place)
        return self

    def coefficients(self) -> Sequence["float | str | Family"]:
        """One for each feature, or a single family for all."""
        return self.weights.elements() if isinstance(self.weights, Family) else self.weights


class Family(Model):
    family: str
    name: Annotated[str | list[str], or_list(text(200))] | None = Field(
        default=None, description="What tables call the arm; a list, if the entry makes several."
    )
    count: Annotated[Number | None, COUNT] = Field(default=None, description="Makes so many arms from this entry.")
    chance: Annotated[Annotated[Any, _PARAMETER] | None, PROBABILITY, TIMED] = Field(
        default=None, description="The probability that the arm pays its draw, and not 0."
    )

    nanoseconds: ClassVar[float]
    """About how long one draw takes on the reference core."""
    rounds: ClassVar[bool] = False
    """Its mean is worked out, so its distributions give a `rounding`."""
    continuous: ClassVar[bool] = False
    """With any parameters, its rewards are not whole numbers, so their means need not tie exactly."""
    ends: ClassVar[tuple[str, ...]] = ()
    """The parameters that bound its rewards, if any do."""
    binary: ClassVar[bool] = False
    """It pays 0 or 1. Its one parameter is its mean, and its terms are quicker to work out again than to gather."""

    @model_validator(mode="after")
    def _check_elements(self) -> Self:
        for name, parameter in self.parameters().items():
            for index, element in enumerate(parameter if isinstance(parameter, list) else ()):
                for place, _ in element.lists() if isinstance(element, Family) else ():
                    refuse("an element of a list makes one arm, so it cannot hold a list", name, index, *place)
        return self

    @property
    def names(self) -> list[str]:
        return [self.name] if isinstance(self.name, str) else self.name or []

    @classmethod
    @abstractmethod
    def distribution(cls, *parameters: Value) -> Distribution:
        """Called when an arm is made, with its parameters in the order of the fields."""

    @classmethod
    @abstractmethod
    def sample(cls, random: Random, mean: Value, *terms: Value) -> Value: ...

    @classmethod
    def summed(cls, stream: Stream, n: Value, mean: Value, *terms: Value) -> Sample:
        """n draws at once. A family that has a closed form for them says so here."""
        return one_by_one(stream, n, lambda: cls.sample(stream, mean, *terms))

    def sample_nanoseconds(self, bounds: "Bounds") -> Amount:
        """`nanoseconds`, for a family in which that depends on the parameters."""
        return self.nanoseconds

    def summed_nanoseconds(self, bounds: "Bounds", n: Amount) -> Amount:
        """About how long `summed` takes."""
        return (0.5 + self.sample_nanoseconds(bounds)) * n

    @abstractmethod
    def support(self, bounds: "Bounds") -> Interval:
        """What it can pay."""

    def pays(self, bounds: "Bounds") -> Interval:
        """Its support, and the 0 that a `chance` may give."""
        own = self.support(bounds)
        if self.chance is None:
            return own
        certain = bounds(self.chance).low >= 1
        low, high = (
            np.where(certain, end, wider(end, 0)) for end, wider in ((own.low, np.minimum), (own.high, np.maximum))
        )
        return Interval(low, high, own.whole, own.open & certain)

    def noise(self, bounds: "Bounds") -> Amount:
        """A lower bound on its standard deviation. Without one, an agent keeps its sums in 64 bits."""
        return 0.0

    def faults(self, bounds: "Bounds") -> Iterator[tuple[bool | Bools, Location, str]]:
        """Cells in which the parameters do not go together, with the place and the cause."""
        return iter(())

    @classmethod
    def faults_in_time(cls, parameters: Mapping[str, Value]) -> Iterator[tuple[Value, str]]:
        """The same for the kernel, which alone knows the parameters that depend on t."""
        return iter(())

    @classmethod
    def own_domains(cls) -> dict[str, Domain]:
        """Of the parameters that `distribution` takes."""
        return {name: domain for name, domain in domains(cls).items() if name not in _OF_ENTRY}

    def parameters(self) -> dict[str, "Parameter"]:
        own = {name: getattr(self, name) for name in self.own_domains()}
        return own if self.chance is None else own | {"chance": self.chance}

    def arguments(self, lay_out: Callable[[Source], int]) -> dict[str, "Source | Family | LinearParameter"]:
        """What `distribution` is called with, and then any chance. `lay_out` stores a table and returns its start."""
        return {name: parameter for name, parameter in self.parameters().items() if not isinstance(parameter, list)}

    def lists(self) -> Iterator[tuple[Location, int]]:
        """The place and length of each list that makes one arm per element."""
        for name, parameter in self.parameters().items():
            if isinstance(parameter, list):
                yield (name,), len(parameter)
            elif isinstance(parameter, Family):
                yield from (((name, *location), length) for location, length in parameter.lists())

    def linear(self) -> Iterator[tuple[Location, LinearParameter]]:
        """Its parameters that depend on the context, with their places."""
        for name, parameter in self.parameters().items():
            if isinstance(parameter, LinearParameter):
                yield (name,), parameter
            elif isinstance(parameter, list):
                yield from (
                    ((name, index), one) for index, one in enumerate(parameter) if isinstance(one, LinearParameter)
                )

    def nested(self) -> Iterator["Family"]:
        """Itself, and the families that its parameters are drawn from, at any depth."""
        yield self
        for parameter in self.parameters().values():
            for option in parameter if isinstance(parameter, list) else [parameter]:
                if isinstance(option, Family):
                    yield from option.nested()

    def table(self) -> list[float | str]:
        """The numbers of its own lists that describe one arm."""
        return []

    def element(self, index: int) -> Self:
        """The arm that the elements at `index` of its lists make."""
        chosen = {
            name: value[index] if isinstance(value, list) else value.element(index)
            for name, value in self.parameters().items()
            if isinstance(value, list | Family)
        }
        return self.model_copy(update=chosen) if chosen else self

    def elements(self) -> list[Self]:
        return [self.element(index) for index in range(min((length for _, length in self.lists()), default=1))]


class Bounds(NamedTuple):
    """Gives the interval of a parameter. Unbounded families are cut `tail` standard deviations out."""

    lookup: Lookup
    tail: float = np.inf
    of_linear: Callable[[LinearParameter, "Bounds"], Interval] | None = None

    def __call__(self, parameter: "Parameter") -> Interval:
        assert not isinstance(parameter, list)
        if isinstance(parameter, LinearParameter):
            assert self.of_linear
            return self.of_linear(parameter, self)
        return parameter.support(self) if isinstance(parameter, Family) else Interval.point(self.lookup(parameter))

    def spread(self, deviation: Amount) -> Amount:
        deviation = np.nan_to_num(deviation, nan=np.inf, posinf=np.inf)  # one that depends on t may be any
        return np.where(deviation > 0, self.tail, 0.0) * deviation


Option: TypeAlias = float | str | Family | LinearParameter
"""A number, a family that it is drawn from in each run, or a function of the context."""
Parameter = Annotated[Option | list[Option], _PARAMETER, TIMED]
"""A list makes one arm per element."""
