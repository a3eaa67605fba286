"""A context that is drawn anew at each step, and the values that a parameter which is linear in it can take."""

from collections.abc import Mapping
from functools import reduce
from itertools import product
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import SerializeAsAny, SerializerFunctionWrapHandler, model_serializer

from banditgrid.core.spec.base import NUMBER, Checked, Model, Number, refuse, shown
from banditgrid.core.spec.domains import COUNT, Floats, Interval
from banditgrid.core.spec.family import Bounds, Family, LinearParameter, check_drawn, families, stacked


class Context(Model):
    """`size` features, each drawn from a family whose keys stand beside it. Its lists have an element for each."""

    size: Annotated[Number, COUNT]
    feature: SerializeAsAny[Family]

    inlined = "feature"

    @model_serializer(mode="wrap")
    def _as_written(self, written: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]  # a type would be its schema
        keys = written(self)
        return {"size": keys["size"], **keys["feature"]}


class Ends(NamedTuple):
    """Of each element of a vector, as [cell, element] or what broadcasts to that."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, vector: list[float | str] | Family, bounds: Bounds) -> "Ends":
        if isinstance(vector, list):
            return cls(numbers := stacked(bounds.lookup, vector), numbers)
        supports = [element.support(bounds) for element in vector.elements()]
        ends = ([np.atleast_1d(support[end]) for support in supports] for end in range(2))
        return cls(*(np.stack(np.broadcast_arrays(*some), axis=1) for some in ends))

    @property
    def largest(self) -> Floats:
        return np.asarray(np.maximum(-self.low, self.high).max(1))


class LinearSupport:
    """The values that a parameter can take in a context; or with a finite tail, those that it is likely to."""

    def __init__(self, context: Context, bounds: Bounds) -> None:
        self._size, self._features = bounds.lookup(context.size), Ends.of(context.feature, bounds)

    @np.errstate(all="ignore")
    def __call__(self, linear: LinearParameter, bounds: Bounds) -> Interval:
        if linear.link == "logistic":
            return Interval(0, 1, open=True)
        factors, intercept = (Ends.of(linear.weights, bounds), self._features), bounds(linear.intercept)
        products = [one * other for one, other in product(*factors)]
        corners = [np.where(np.isnan(corner), 0, corner) for corner in products]  # 0 times no bound
        low, high = (self._summed(reduce(pick, corners)) for pick in (np.minimum, np.maximum))
        if np.isfinite(tail := bounds.tail):
            # Each factor has a mean and a deviation, with its ends `tail` of those apart from it.
            (a, s), (b, t) = (((one.low + one.high) / 2, (one.high - one.low) / (2 * tail)) for one in factors)
            centre, spread = (
                self._summed(a * b),
                tail * np.sqrt(self._summed((a * t) ** 2 + (b * s) ** 2 + (s * t) ** 2)),
            )
            low, high = np.fmax(low, centre - spread), np.fmin(high, centre + spread)
        # Rounded, so that weights of 0.1, 0.2 and 0.7 reach 1 and no further.
        return Interval(np.round(intercept.low + low, 12), np.round(intercept.high + high, 12))

    def _summed(self, terms: Floats) -> Floats:
        """One column may stand for all features. Running sums, unlike NumPy's plain ones, have a fixed order."""
        return np.asarray(terms.cumsum(1)[:, -1] * (self._size / terms.shape[1]))


def _check_context(value: Any) -> object:
    if isinstance(value, Context):
        return value
    if not isinstance(value, Mapping):
        refuse(f"{shown(value)} is not a mapping with the keys 'size' and 'family'")
    if "size" not in value:
        refuse("'size' is missing: the number of features", "size")
    feature = check_drawn({key: item for key, item in value.items() if key != "size"}, "a context")
    for name, parameter in feature.parameters().items():
        if any(isinstance(one, Family) for one in (parameter if isinstance(parameter, list) else [parameter])):
            refuse("the parameters of a context are numbers, or lists with one for each feature", name)
    return Context(size=value["size"], feature=feature)


ANY_CONTEXT = Checked(
    _check_context,
    lambda handler: {
        "type": "object",
        "description": Context.__doc__,
        "properties": {"size": NUMBER.schema(handler), "family": {"enum": list(families())}},
        "required": ["size", "family"],
    },
)
