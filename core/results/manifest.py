"""What an experiment's results are. It is stored with them, and reading, plotting and exporting need nothing else."""

import io
import json
import math
import zipfile
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from banditgrid.core.planning.cells import CellLabels, Sweep
from banditgrid.core.results.intervals import RunRange, interval
from banditgrid.core.results.outcomes import Column
from banditgrid.core.results.tables import Coded, ColumnValues, Key, Rows, Table
from banditgrid.core.spec.domains import Ints


@dataclass(frozen=True, eq=False)
class Manifest:
    """Stored manifests outlive the code, so a new field of it or of its parts needs a default."""

    grid: CellLabels
    tables: dict[str, Table]
    exact: bool
    baseline: str | None = None
    """The agent that `comparison` subtracts."""
    precision: str | None = None
    """The metric that decides how many runs a cell gets."""
    unit: str | None = None
    """What the time between two recorded steps is called, such as "day"."""
    rewards: list[float] = field(default_factory=lambda: [-math.inf, math.inf])
    """No arm of any cell pays less than the first, or more than the second."""
    averaged: bool = False
    """What is measured of a step's pull is a mean over the steps since the recorded step before."""
    log: dict[str, int] | None = None
    """The `rows`, `supported_steps` and `rows_used` of a log that is replayed."""
    undefined: list[str] = field(default_factory=list)
    """The columns that are null in this bandit, as regret is in a log."""
    sources: dict[str, str] = field(default_factory=dict)
    """The text of the plug-ins that play, by module. It is kept for people, and never run."""

    @cached_property
    def steps(self) -> Ints:
        """Those that any cell records, rising."""
        key = self.tables["curves"].keys["step"]
        steps = np.asarray(key.labels["step"])
        return steps[0] if len(steps) == 1 else np.unique(steps[np.arange(key.size) < key.sizes[:, None]])

    @property
    def compared(self) -> list[str]:
        """The metrics of `comparison`."""
        labels = self.tables["comparison"].keys["metric"].labels["metric"] if self.baseline else None
        return labels.names if isinstance(labels, Coded) else []

    def arms(self, cells: Ints) -> Ints:
        """How many each cell has."""
        return self.tables["arms"].keys["arm"].size_of(cells)

    def range_of(self, metric: str, cells: Ints, places: Ints | None = None) -> RunRange:
        """What one run of each of `cells` can give, at these places among its recorded steps or else at the last."""
        column, key = self.tables["summary"].values[metric], self.tables["curves"].keys["step"]
        steps, groups = np.asarray(key.labels["step"]), key.group_of(cells)
        places = key.size_of(cells) - 1 if places is None else places
        pulls = steps[groups, places] if column.per_step else np.ones(len(cells))
        if column.of_pull and self.averaged:
            pulls = steps[groups, places] - np.where(places > 0, steps[groups, places - 1], 0)
        if column.values == "rewards":
            return RunRange(self.rewards[0], self.rewards[1], pulls, skewed=bool(np.isfinite(self.rewards).any()))
        return RunRange(0, 1, pulls) if column.is_share else RunRange(0) if column.values == "from 0" else RunRange()

    def with_bounds(self, comparison: Rows, summary: Rows) -> Rows:
        """Rows of `comparison` with the ends of their intervals. `summary` gives their cells' runs."""
        cells, metrics = np.divmod(comparison["row"], len(self.compared))
        difference, runs = comparison["difference"], summary["runs"][summary["row"].searchsorted(cells)]
        low, high = difference.copy(), difference.copy()
        for place, metric in enumerate([] if self.exact else self.compared):
            own = metrics == place
            within = self.range_of(metric, cells[own]).of_differences
            low[own], high[own] = interval(difference[own], comparison["se"][own], runs[own], within)
        return comparison | {"low": low, "high": high}

    def labels(self, table: str, rows: Ints) -> dict[str, ColumnValues]:
        """The columns that are not stored."""
        grid, cells = self.grid, rows // self.tables[table].rows_per_cell
        axes = {axis: grid.column(axis, cells) for axis in grid.axes}
        return {"agent": Coded(grid.agent_of(cells), grid.agents), **axes, **self.tables[table].labels(rows)}

    def keys(self, table: str) -> list[str]:
        """The columns that tell a cell's rows apart."""
        return [] if table == "summary" else list(self.tables[table].keys)

    def columns(self, table: str) -> dict[str, str]:
        """Each column's type, in the order that they are shown."""
        labels, values = self.labels(table, np.zeros(0, np.int64)), self.tables[table].values
        return {
            **{name: "string" if isinstance(one, Coded) else one.dtype.name for name, one in labels.items()},
            **{name: "int64" if one.kind == "whole" else "float64" for name, one in values.items()},
        }

    def to_bytes(self) -> bytes:
        """A zip of `manifest.json` and of NumPy files. Each part of it is written as {"type": ..., "fields": {...}}."""
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("manifest.json", json.dumps(_written(self, archive)))
        return stream.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "Manifest":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            manifest: Manifest = _read(json.loads(archive.read("manifest.json")), archive)
        return manifest


_PARTS: dict[str, Any] = {part.__name__: part for part in (Manifest, CellLabels, Sweep, Table, Key, Coded, Column)}


def _written(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.ndarray):
        name = f"{len(archive.filelist)}.npy"
        with archive.open(name, "w", force_zip64=True) as file:
            np.save(file, value, allow_pickle=False)
        return {"type": "array", "file": name}
    if isinstance(value, list):
        return [_written(one, archive) for one in value]
    if isinstance(value, dict):
        return {"type": "dict", "fields": {name: _written(one, archive) for name, one in value.items()}}
    for kind, part in _PARTS.items():
        if isinstance(value, part):
            return _written({one.name: getattr(value, one.name) for one in fields(part)}, archive) | {"type": kind}
    return value


def _read(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_read(one, archive) for one in value]
    if not isinstance(value, dict):
        return value
    if value["type"] == "array":
        return np.load(io.BytesIO(archive.read(value["file"])))
    members = {name: _read(one, archive) for name, one in value["fields"].items()}
    return _PARTS.get(value["type"], dict)(**members)
