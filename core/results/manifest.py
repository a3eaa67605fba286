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
from banditgrid.core.results.outcomes import Column
from banditgrid.core.results.tables import Coded, ColumnValues, Key, Table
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
    sources: dict[str, str] = field(default_factory=dict)
    """The text of each plug-in that plays, by its policy's name."""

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

    def labels(self, table: str, rows: Ints) -> dict[str, ColumnValues]:
        """The columns that are not stored."""
        grid, cells = self.grid, rows // self.tables[table].rows_per_cell
        axes = {axis: grid.column(axis, cells) for axis in grid.axes}
        return {"agent": Coded(grid.agent_of(cells), grid.agents), **axes, **self.tables[table].labels(rows)}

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
