"""The cell that each one is compared with: the baseline agent's, with the same values on its axes that are not held."""

from collections.abc import Iterator

import numpy as np

from banditgrid.core.errors import Problem
from banditgrid.core.names import nearest
from banditgrid.core.planning.grid import Grid
from banditgrid.core.spec.base import shown
from banditgrid.core.spec.domains import Ints
from banditgrid.core.spec.measuring import Compare


def baselines_of(grid: Grid, compare: Compare) -> Ints:
    """-1 for a cell that has none, which `baseline_faults` refuses."""
    cells, groups = _held_cells(grid, compare), grid.groups(_free_axes(grid, compare), np.arange(grid.cells))
    of_group = np.full(groups.max() + 1, -1)
    of_group[groups[cells]] = cells
    return of_group[groups]


def baseline_faults(grid: Grid, compare: Compare) -> Iterator[Problem]:
    name, held, free = shown(compare.baseline), compare.at or {}, _free_axes(grid, compare)
    own = grid.axes_of(grid.agents.index(compare.baseline))
    if unknown := [axis for axis in held if axis not in own]:
        cause = f"the baseline {name} has no axis {shown(unknown[0])}; {nearest(unknown[0], own, what='axes')}"
        yield Problem.at(("compare", "at", unknown[0]), cause)
        return
    lacking = [(other, axis) for at, other in enumerate(grid.agents) for axis in free if axis not in grid.axes_of(at)]
    for other, axis in lacking:
        cause = (
            f"the baseline {name} uses the axis {axis!r}, which {shown(other)} lacks; hold it at one value with `at`"
        )
        yield Problem.at(("compare", "baseline"), cause)
    if held and not lacking:
        cells, baselines = _held_cells(grid, compare), baselines_of(grid, compare)
        if baselines.min() < 0:
            place = grid.place_of(int(baselines.argmin())) if len(cells) else ""
            yield Problem.at(("compare", "at"), f"the baseline {name} has no cell at these values{place}")
        elif len(np.unique(baselines)) < len(cells):
            yield Problem.at(("compare", "at"), "these values leave several cells; hold the axes zipped to them too")
        elif len(cells) == grid.cells:
            yield Problem.at(("compare", "at"), f"there is no other cell to compare with {name}")


def _free_axes(grid: Grid, compare: Compare) -> list[str]:
    """An axis that is zipped to a held one is held with it."""
    sweep = grid.sweeps[grid.agent_sweeps[grid.agents.index(compare.baseline)]]
    return [axis for axes in sweep.dimensions if not set(axes) & set(compare.at or ()) for axis in axes]


def _held_cells(grid: Grid, compare: Compare) -> Ints:
    cells = grid.cells_of(grid.agents.index(compare.baseline))
    for axis, value in (compare.at or {}).items():
        cells = cells[grid.column(axis, cells) == value]
    return cells
