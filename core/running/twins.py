"""Which cells of a stored experiment have the very bits that a plan's cells would get.

A cell's bits follow from its own numbers: not from the rest of the grid, nor from whether a number is typed or comes
from an axis. So two cells are twins if their specs agree once the axes are filled in.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from banditgrid.core.planning.cells import CellLabels, first_places
from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.tables import Key, Rows
from banditgrid.core.running.outline import axes_in_text
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Bools, Floats, Ints
from banditgrid.core.spec.formulas.arithmetic import is_axis
from banditgrid.core.version import BUILT_IN

OTHER_STEPS = "it recorded other steps"

_NO_BEARING = ("name", "engine_version", "grid", "zip", "where", "agents", "record", "compare")

Link = tuple[float | str, float | str]
"""A number or an axis of the stored spec, and what stands in its place in the new one. Twins have them equal."""


class StoredExperiment(NamedTuple):
    """None of this takes a plug-in's code."""

    spec: Mapping[str, Any]
    engine_version: int
    needs: Mapping[str, str]
    manifest: Manifest
    baselines: Ints
    finished: Bools


class _Differs(Exception):
    pass


class Twins:
    def __init__(self, plan: Plan, stored: StoredExperiment) -> None:
        self._plan, self._stored, self._needs = plan, stored, plan.needs
        self.cells: Ints = np.full(plan.cells, -1)
        """For each of the plan's cells, its finished twin, or -1."""
        self.obstacles: list[str] = []
        """Why cells that look alike are not twins, as clauses about the stored experiment."""
        try:
            shared = self._shared_links()
            self._check_tables()
        except _Differs as difference:
            self.obstacles.append(str(difference))
        else:
            self._pair_agents(shared)
            self._drop(self._other_steps(), OTHER_STEPS)
            if plan.spec.compare:
                self._drop(self._other_baseline(), "its cells were not compared with the same baseline")
            if plan.spec.precision and not plan.exact:
                self._drop(self._other_group(), "under `precision`, cells that are compared stop together")

    def rows(self, table: str, stored: Rows) -> Rows:
        """Some of the stored experiment's rows, as those of their cells' twins."""
        old, new = self._stored.manifest.tables[table], self._plan.tables[table]
        old_cells, within = np.divmod(stored["row"], old.rows_per_cell)
        first, stop = (self.cells.searchsorted(old_cells, side, self._by_twin) for side in ("left", "right"))
        taken = np.repeat(np.arange(len(first)), stop - first)  # agents that differ only in name share a twin
        cells = self._by_twin[first[taken] + np.arange(len(taken)) - taken.searchsorted(taken)]
        rows = cells * new.rows_per_cell + np.ravel_multi_index(np.unravel_index(within[taken], old.shape), new.shape)
        order = rows.argsort()
        if table == "comparison":
            order = order[self._plan.baselines[cells[order]] != cells[order]]
        return {"row": rows[order], **{column: stored[column][taken[order]] for column in new.stored}}

    @cached_property
    def _by_twin(self) -> Ints:
        return self.cells.argsort(kind="stable")

    def _check_tables(self) -> None:
        stored, engine = self._stored, self._plan.spec.engine
        if engine != stored.engine_version:
            raise _Differs(f"its `engine_version` is {stored.engine_version}, and this spec's is {engine}")
        if stored.manifest.averaged != self._plan.manifest.averaged:
            raise _Differs("its `record.average` differs")
        if {*self._plan.tables["summary"].stored} != {*stored.manifest.tables["summary"].stored}:
            raise _Differs("its summary has other columns, as when only one of the two has an agent that stops")
        for name, table in self._plan.tables.items():
            own = stored.manifest.tables.get(name)
            if name != "comparison" and (own is None or not {*table.stored} <= {*own.stored}):
                raise _Differs(f"its `record` asked for less of the table `{name}`")

    def _shared_links(self) -> set[Link]:
        old, new = self._stored.spec, self._plan.spec.to_data()
        shared: set[Link] = set()
        for key in sorted({*old, *new}.difference(_NO_BEARING)):
            try:
                shared.update(self._links(old.get(key), new.get(key), typed=False))
            except _Differs:
                raise _Differs(f"its `{key}` differs") from None
        return shared

    def _pair_agents(self, shared: set[Link]) -> None:
        for index, agent in enumerate(self._plan.spec.to_data()["agents"]):
            policy = agent["policy"]
            if self._stored.needs.get(policy) not in (None, self._needs[policy]):
                self.obstacles.append(f"the source of its policy {policy!r} differs")
            else:
                self._pair_agent(index, agent, shared)

    def _pair_agent(self, index: int, agent: Mapping[str, Any], shared: set[Link]) -> None:
        stored, cells = self._stored, self._plan.grid.cells_of(index)
        typed = self._needs[agent["policy"]] != BUILT_IN  # a plug-in's code can tell a number from an axis
        for place, other in sorted(enumerate(stored.spec["agents"]), key=lambda one: one[1]["name"] != agent["name"]):
            if not len(cells := cells[self.cells[cells] < 0]):
                return
            with suppress(_Differs):
                links = shared.union(self._links({**other, "name": ""}, {**agent, "name": ""}, typed))
                theirs = stored.manifest.grid.cells_of(place)
                self.cells[cells] = self._equals(theirs[stored.finished[theirs]], cells, links)

    def _links(self, old: object, new: object, typed: bool) -> Iterator[Link]:
        """Raises _Differs unless only axes can tell the two apart. If `typed`, a number never equals an axis."""
        grids = self._stored.manifest.grid, self._plan.grid
        if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
            for key in old:
                yield from self._links(old[key], new[key], typed)
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for pair in zip(old, new, strict=True):
                yield from self._links(*pair, typed)
        elif old == new:
            yield from ((axis, axis) for axis in (axes_in_text(old) if isinstance(old, str) else ()))
        else:
            link = _number_or_axis(old, grids[0]), _number_or_axis(new, grids[1])
            if sum(isinstance(side, str) for side in link) < 1 + typed:
                raise _Differs
            yield link

    def _equals(self, theirs: Ints, ours: Ints, links: set[Link]) -> Ints:
        """For each of `ours`, the first of `theirs` that agrees in every link, or -1."""
        firsts = np.zeros(len(theirs) + len(ours), np.int64)
        for old, new in links:
            values = np.append(_values(old, self._stored.manifest.grid, theirs), _values(new, self._plan.grid, ours))
            firsts = first_places(firsts * len(firsts) + first_places(values))
        return np.append(theirs, -1)[np.minimum(firsts[len(theirs) :], len(theirs))]

    def _drop(self, unfit: Bools, obstacle: str) -> None:
        if (self.cells[unfit] >= 0).any():
            self.cells[unfit] = -1
            self.obstacles.append(obstacle)

    def _other_steps(self) -> Bools:
        old, new = (one.tables["curves"].keys["step"] for one in (self._stored.manifest, self._plan.manifest))
        kinds: dict[bytes, int] = {}

        def kind_of(key: Key, cells: Ints) -> Ints:
            lists = (steps[:size] for steps, size in zip(np.asarray(key.labels["step"]), key.sizes, strict=True))
            return np.array([kinds.setdefault(one.tobytes(), len(kinds)) for one in lists])[key.group_of(cells)]

        return np.asarray(kind_of(old, self.cells) != kind_of(new, np.arange(len(self.cells))))

    def _other_baseline(self) -> Bools:
        """Paired differences take both cells' runs, so they cannot be worked out from what is stored."""
        own, theirs = self._plan.baselines, self._stored.baselines[self.cells]
        is_baseline = own == np.arange(len(own))
        return np.asarray(~is_baseline & ((theirs != self.cells[own]) | (theirs == self.cells)))

    def _other_group(self) -> Bools:
        """The cells that share a baseline must be twins, one for one, of all those that shared one."""
        own, theirs = self._plan.baselines, self._stored.baselines
        fits = (self.cells >= 0) & (theirs[self.cells] == self.cells[own])
        fits &= first_places(self.cells + (len(theirs) + 1) * own) == np.arange(len(own))
        sizes = np.bincount(own)[own]
        return np.asarray((np.bincount(own, fits)[own] < sizes) | (sizes != np.bincount(theirs)[theirs[self.cells]]))


def _number_or_axis(value: object, grid: CellLabels) -> float | str:
    if isinstance(value, str) and is_axis(value) and value[1:] in grid.axes:
        return value[1:]
    if isinstance(value, int | float):
        return float(value)
    raise _Differs


def _values(number: float | str, grid: CellLabels, cells: Ints) -> Floats:
    """Text such as an arm's name may only look like an axis."""
    if isinstance(number, str):
        return grid.column(number, cells) if number in grid.axes else np.full(len(cells), np.nan)
    return np.full(len(cells), number)
