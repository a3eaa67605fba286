"""A context that is drawn anew at each step, and the values that a parameter which is linear in it can take."""

from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Any

import numpy as np
from pydantic import SerializeAsAny, SerializerFunctionWrapHandler, model_serializer

from banditgrid.core.spec.base import NUMBER, Checked, Model, Number, refuse, shown
from banditgrid.core.spec.domains import COUNT, Amount, Interval
from banditgrid.core.spec.family import Bounds, Family, Linear, check_drawn, families


class Context(Model):
    """`size` features, each drawn from a family whose keys stand beside it. Its lists have an element for each."""

    size: Annotated[Number, COUNT]
    feature: SerializeAsAny[Family]

    inlined = "feature"

    @model_serializer(mode="wrap")
    def _as_written(self, written: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]  # a type would be its schema
        keys = written(self)
        return {"size": keys["size"], **keys["feature"]}

    def largest(self, bounds: Bounds) -> Amount:
        """The size that no feature passes."""
        supports = (feature.support(bounds) for feature in self.feature.elements())
        return reduce(np.maximum, (np.maximum(-support.low, support.high) for support in supports))

    def support(self, linear: Linear, bounds: Bounds) -> Interval:
        """With a finite tail, the values that it is likely to take."""
        if linear.link == "logistic":
            return Interval(0, 1, open=True)
        weights = [bounds(weight) for weight in linear.coefficients()]
        features = [bounds(feature) for feature in self.feature.elements()]
        count = max(len(weights), len(features))
        terms = [(weights[place % len(weights)], features[place % len(features)]) for place in range(count)]
        repeats, intercept = bounds.lookup(self.size) / count, bounds(linear.intercept)
        products = [_product(*term) for term in terms]
        low, high = (repeats * sum(ends) for ends in zip(*products, strict=True))
        if np.isfinite(bounds.tail):
            centres, variances = zip(*(_moments(*term, bounds.tail) for term in terms), strict=True)
            centre, spread = repeats * sum(centres), bounds.tail * np.sqrt(repeats * sum(variances))
            low, high = np.maximum(low, centre - spread), np.minimum(high, centre + spread)
        # Rounded, so that weights of 0.1, 0.2 and 0.7 reach 1 and no further.
        return Interval(np.round(intercept.low + low, 12), np.round(intercept.high + high, 12))


@np.errstate(invalid="ignore")
def _product(first: Interval, second: Interval) -> tuple[Amount, Amount]:
    corners = [np.multiply(one, other) for one in first[:2] for other in second[:2]]
    corners = [np.where(np.isnan(corner), 0, corner) for corner in corners]  # 0 times no bound
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _moments(first: Interval, second: Interval, tail: float) -> tuple[Amount, Amount]:
    """The mean and the variance of a product, if each factor's ends lie `tail` deviations from its mean."""
    (a, s), (b, t) = (((one.low + one.high) / 2, (one.high - one.low) / (2 * tail)) for one in (first, second))
    return a * b, (a * t) ** 2 + (b * s) ** 2 + (s * t) ** 2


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
