"""Checking stored cells: a sample of them is played as an experiment of its own, and then compared bit for bit."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from banditgrid.core.errors import QueryError
from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.tables import Coded, Rows, joined, take
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Bools, Ints
from banditgrid.core.spec.literals import shown
from banditgrid.store.models import Verification

if TYPE_CHECKING:
    from banditgrid.store.reading.results import Results

_SECONDS = 5.0  # of one reference core, for a sample of no given size
_ROWS_AT_ONCE = 2**18
_MOST_EXAMPLES = 10


def sample_of(plan: Plan, finished: Ints, size: int | None) -> Bools:
    """Cells at random, from each agent in turn. No seed picks them, so whoever made the rows cannot know which."""
    if not len(finished):
        raise QueryError("no cell of it has finished yet")
    cells = np.random.default_rng().permutation(finished)
    cells = cells[plan.grid.agent_of(cells).argsort(kind="stable")]
    agents = plan.grid.agent_of(cells)
    turns = np.arange(len(cells)) - agents.searchsorted(agents)
    cells = cells[np.lexsort([np.random.default_rng().random(len(cells)), turns])]
    if size is None:
        seconds = (plan.costs.per_cell + plan.costs.per_run * plan.runs)[cells].cumsum()
        size = max(1, int(seconds.searchsorted(_SECONDS)))
    groups = plan.baselines if plan.spec.precision else np.arange(plan.cells)  # compared cells stop together
    return np.isin(groups, groups[cells[:size]])


def compared(stored: "Results", sample: "Results") -> Verification:
    cells, manifest = sample.finished_cells(), sample.manifest
    differing, values, examples = np.zeros(manifest.grid.cells, bool), 0, list[str]()
    for name, table in stored.manifest.tables.items():
        step = max(1, _ROWS_AT_ONCE // table.rows_per_cell)
        for start in range(0, len(cells), step):
            old, new = _aligned(*(_whole(one, name, cells[start : start + step]) for one in (stored, sample)))
            for column in table.stored:
                both_null = np.isnan(old[column]) & np.isnan(new[column])
                wrong = np.flatnonzero((old[column].view(np.int64) != new[column].view(np.int64)) & ~both_null)
                differing[old["row"][wrong] // table.rows_per_cell], values = True, values + len(both_null)
                for at in wrong[: _MOST_EXAMPLES - len(examples)]:
                    place = ", ".join(_labels(manifest, name, int(old["row"][at])))
                    was, now = (
                        shown(None if np.isnan(one[column][at]) else float(one[column][at])) for one in (old, new)
                    )
                    examples.append(f"{name}, {place}: {column} is stored as {was}, and plays as {now}")
    return Verification(cells=len(cells), values=values, differing_cells=int(differing.sum()), examples=examples)


def _whole(results: "Results", table: str, cells: Ints) -> Rows:
    empty = {"row": np.zeros(0, np.int64), **dict.fromkeys(results.manifest.tables[table].stored, np.zeros(0))}
    return joined([empty, *results.stored(table, cells)])


def _aligned(*sides: Rows) -> Iterator[Rows]:
    """With the same rows: one that a side lacks is null there."""
    rows = np.union1d(*(side["row"] for side in sides))
    for side in sides:
        places = np.where(np.isin(rows, side["row"]), side["row"].searchsorted(rows), -1)
        yield take({column: np.append(values, np.nan) for column, values in side.items()}, places) | {"row": rows}


def _labels(manifest: Manifest, table: str, row: int) -> Iterator[str]:
    for name, column in manifest.labels(table, np.array([row])).items():
        if isinstance(column, Coded):
            yield f"{name} {shown(column.names[column.codes[0]])}"
        elif not np.isnan(column[0]):
            yield f"{name} {shown(column[0].item())}"
