"""One agent's part of a spec, which can be played at any values of its axes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from banditgrid.core.errors import QueryError
from banditgrid.core.names import nearest
from banditgrid.core.planning.grid import Grid
from banditgrid.core.running.outline import outline
from banditgrid.core.spec.limits import Limits
from banditgrid.store.reading.selection import cell_columns, parse_filter, select_cells

Cell = tuple[float, ...]
"""A value for each of a part's axes."""


class Part(NamedTuple):
    agent: str
    axes: list[str]
    """The tuned one is last."""
    cells: list[Cell]
    """Of the spec's own grid."""
    filters: list[str]
    """Those on results."""
    rest: dict[str, Any]

    def spec(self, cells: Sequence[Cell], **changes: object) -> dict[str, Any]:
        grid = dict(zip(self.axes, map(list, zip(*cells, strict=True)), strict=True))
        return self.rest | {"grid": grid, "zip": [self.axes] if self.axes[1:] else []} | changes


def parts_of(data: Mapping[str, Any], over: str, agent: str | None, filters: Sequence[str]) -> list[Part]:
    """Of a spec that has passed its checks: one for each agent that has the axis `over`, and cells that are chosen."""
    spec = outline(data)
    if over not in spec.grid:
        raise QueryError(f"the grid has no axis {over[:80]!r}; {nearest(over, spec.grid, what='axes')}")
    if any(over in names for names in spec.zip):
        raise QueryError(f"the axis {over!r} is zipped with others, so it has no values between its own")
    if "note" in spec.grid:
        raise QueryError("an axis cannot be named 'note', like a column of the answer")
    grid = Grid(spec, 0, Limits.none())
    chosen = select_cells(grid, agent, filters)
    chosen = chosen[~np.isnan(grid.column(over, chosen))]
    if not len(chosen):
        raise QueryError(f"no cell with the axis {over!r} passes `agent` and the filters")
    on_results = [text for text in filters if parse_filter(text).name not in cell_columns(grid)]
    shared = {key: value for key, value in data.items() if key not in ("where", "compare")}
    if not spec.recording.average or spec.looks:  # or the recorded steps would bear on the summary
        shared["record"] = None if spec.looks else {"points": 1}
    parts = []
    for index in np.unique(grid.agent_of(chosen)).tolist():
        axes = sorted(grid.axes_of(index), key=lambda axis: axis == over)
        own = chosen[grid.agent_of(chosen) == index]
        cells = dict.fromkeys(zip(*(grid.column(axis, own).tolist() for axis in axes), strict=True))
        parts.append(Part(grid.agents[index], axes, [*cells], on_results, shared | {"agents": [data["agents"][index]]}))
    return parts
