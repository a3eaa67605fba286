"""A column of a printed table. It is apart so that the command can list things without loading Arrow."""

from collections.abc import Sequence
from typing import NamedTuple


class PrintedColumn(NamedTuple):
    heading: str
    texts: Sequence[str]
    left: bool = False
    """It holds names, and not numbers."""
