"""The comparisons of formulas, of a spec's `where` and of a query's filters."""

import operator
import re
from collections.abc import Callable
from typing import Any

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,  # before "<", which would match its start
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
SYMBOLS = " ".join(COMPARISONS)

_SYMBOL = re.compile(f"({'|'.join(COMPARISONS)})")


def split_comparison(text: str, most: int = 0) -> list[str]:
    """Terms and symbols in turn. With `most`, any symbol after so many stays part of the last term."""
    return [part.strip() for part in _SYMBOL.split(text, most)]
