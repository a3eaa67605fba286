"""All that a plot needs from an experiment, wherever it is stored."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import pyarrow as pa
from numpy.typing import ArrayLike


class Source(Protocol):
    def spec_data(self) -> Mapping[str, Any]:
        """The spec as plain data, with its defaults filled in."""

    def batches(self, table: str, agent: str | None, filters: Sequence[str]) -> Iterable[pa.RecordBatch]:
        """The rows of a result table that `agent` and `filters` select, in order."""

    def first_steps(self, run: int, agent: str, filters: Sequence[str], steps: int) -> Mapping[str, ArrayLike]:
        """The start of one replayed game: its `pulls`, `rewards`, `true_means` and `payouts`."""
