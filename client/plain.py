"""Python's, NumPy's and pandas's containers and numbers as those of JSON."""

from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pydantic import BaseModel

from banditgrid.core.errors import Location, SpecError
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.plugins.supplied import name_of

_VALUES = "values, and so at least as many bytes,"


def plain(value: Any, limits: Limits, location: Location = ()) -> object:
    if isinstance(value, int) and value.bit_length() > 1024:  # which `json` might refuse to write
        raise SpecError.at(location, "a number beyond 1e308 is too large")
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type) and location[-1:] == ("policy",):
        return name_of(value)
    if isinstance(value, Decimal | Fraction):
        return float(value)
    limits.check("nesting", len(location), "levels of nesting", location)
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return {str(key): plain(item, limits, (*location, str(key))) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        limits.check("body_bytes", len(value), _VALUES, location)
        return [plain(item, limits, (*location, index)) for index, item in enumerate(value)]
    if hasattr(value, "__array__"):
        import numpy as np

        array = np.asanyarray(value)  # a masked value becomes null, and is refused
        limits.check("body_bytes", array.size, _VALUES, location)
        if array.dtype.kind == "f" and array.dtype != np.float64:
            array = array.astype(str).astype(np.float64)  # float32's 0.1 means 0.1, not 0.10000000149
        return plain(array.tolist(), limits, location)
    raise SpecError.at(location, f"{value!r:.40} is of type {type(value).__name__}; use numbers, text, lists and dicts")
