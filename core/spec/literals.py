"""The sizes of number that a spec may hold, and how an error shows a value."""

import json
from collections.abc import Mapping

from pydantic import BaseModel

# Far enough inside the range of floats that sums of squares over any experiment stay finite.
LARGEST = 1e100
SMALLEST = 1e-100


def shown(value: object) -> str:
    """A value as an error names it: short, and never a part of the spec."""
    if isinstance(value, Mapping | list | tuple | BaseModel):
        return "a list" if isinstance(value, list | tuple) else "a mapping"
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else value[:60] + "…")
    if isinstance(value, bool) or value is None:
        return json.dumps(value)
    if isinstance(value, int | float):
        return "a number beyond 1e308" if isinstance(value, int) and abs(value) > 1e308 else _digits(value)
    return f"a {type(value).__name__}"


def _digits(number: float) -> str:
    return str(number) if isinstance(number, int) and abs(number) < 10**20 else repr(float(number)).removesuffix(".0")
