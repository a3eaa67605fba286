"""The cells of an experiment: each agent with each combination of the axes that reach it."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from banditgrid.core.comparisons import COMPARISONS
from banditgrid.core.errors import SpecError
from banditgrid.core.names import nearest
from banditgrid.core.planning.cells import CellLabels, Sweep, first_places
from banditgrid.core.spec.axes import Condition, Range, size_of, values_of
from banditgrid.core.spec.base import shown
from banditgrid.core.spec.domains import Floats, Ints, leaves
from banditgrid.core.spec.family import Lookup, Source
from banditgrid.core.spec.formulas.arithmetic import axes_named, evaluated, is_axis
from banditgrid.core.spec.formulas.formula import parse_arithmetic
from banditgrid.core.spec.formulas.functions import ON_ARRAYS
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import Spec

_COMBINATIONS_PER_CELL = 20  # before `where` thins them out
_COMPARISONS_PER_CELL = 200
_VALUES_PER_CELL = 4  # of all axes together

Axes = tuple[str, ...]


class Grid(CellLabels):
    """Raises SpecError."""

    def __init__(self, spec: Spec, arms: Source, limits: Limits) -> None:
        limits.check("agents", len(spec.agents), "agents", ("agents",))
        self._axes_of = _axes_of_agents(spec)
        self._named: dict[str, Source] = {"steps": spec.steps, "arms": arms, "t": math.nan}
        self._results: dict[str, Floats] = {}
        self._linked = _links(spec)
        self._conditions = list(_conditions(spec))
        self._check_size(spec, limits)
        sweeps = {axes: number for number, axes in enumerate(dict.fromkeys(self._axes_of))}
        self.agents, self.agent_sweeps = (
            [agent.name for agent in spec.agents],
            [*map(sweeps.__getitem__, self._axes_of)],
        )
        self.axes = {name: values_of(axis) for name, axis in spec.grid.items()}
        self._refuse_repeats()
        self.sweeps = [*map(self._sweep, sweeps)]
        limits.check("cells", self.cells, "cells", ("grid",))
        if not self.cells:
            raise SpecError.at(("where",), "these conditions leave no cell")

    def place_of(self, cell: int) -> str:
        """The end of a sentence about a cell."""
        cells = np.array([cell])
        values = [
            f"{axis} = {shown(float(self.column(axis, cells)[0]))}" for axis in self.axes_of(self.agent_of(cells)[0])
        ]
        return f", where {', '.join(values)}" if values else ""

    def lookup(self, cells: Ints | None = None) -> Lookup:
        """For these cells, or else for all. A number that depends on t has no one value, and so is NaN."""
        cells = np.arange(self.cells) if cells is None else cells
        columns: dict[str, Floats] = {}

        def look_up(number: float | str) -> float | Floats:
            if not isinstance(number, str):
                return float(number)
            if number not in columns:
                columns[number] = self.column(number[1:], cells) if is_axis(number) else self._result(number)[cells]
            return columns[number]

        return look_up

    @np.errstate(all="ignore")  # the checks refuse what is not a number
    def _result(self, arithmetic: str) -> Floats:
        """Its value in every cell."""
        if arithmetic not in self._results:
            lookup = self.lookup()

            def value_of(name: float | str) -> Floats:
                source = self._named.get(str(name), name)
                return np.asarray(source(lookup) if callable(source) else lookup(source), np.float64)

            values = evaluated(parse_arithmetic(arithmetic), value_of, ON_ARRAYS)
            self._results[arithmetic] = np.broadcast_to(values, self.cells)
        return self._results[arithmetic]

    def _dimensions(self, axes: Axes) -> list[Axes]:
        """The axes, with those that advance together in one tuple."""
        return list(dict.fromkeys(tuple(other for other in axes if other in self._linked[name]) for name in axes))

    def _check_size(self, spec: Spec, limits: Limits) -> None:
        sizes = {name: size_of(axis) for name, axis in spec.grid.items()}
        for name, size in sizes.items():
            limits.check("cells", size, "values", ("grid", name))
        limits.check("cells", sum(sizes.values()), "values on all axes", ("grid",), _VALUES_PER_CELL)
        slow = sum(axis.size for axis in spec.grid.values() if isinstance(axis, Range) and axis.scale == "log")
        limits.check("cells", slow, "values on log scales", ("grid",))
        total = sum(math.prod(sizes[first] for first, *_ in self._dimensions(axes)) for axes in self._axes_of)
        if spec.where or spec.zip:
            limits.check("cells", total, "combinations of the axes", ("grid",), _COMBINATIONS_PER_CELL)
            comparisons = total * sum(len(condition.symbols) for condition in self._conditions)
            limits.check("cells", comparisons, "comparisons, for all combinations,", ("where",), _COMPARISONS_PER_CELL)
        else:
            limits.check("cells", total, "cells", ("grid",))

    def _distinct(self, dimension: Axes) -> Ints:
        """The places along linked axes at which a new combination of their values appears."""
        firsts = first_places(self.axes[dimension[0]])
        for name in dimension[1:]:
            firsts = first_places(firsts * len(firsts) + first_places(self.axes[name]))
        return np.flatnonzero(firsts == np.arange(len(firsts)))

    def _refuse_repeats(self) -> None:
        for dimension in self._dimensions(tuple(self.axes)):
            values, distinct = self.axes[dimension[0]], self._distinct(dimension)
            if len(distinct) < len(values):
                repeated = float(np.delete(values, distinct)[0])
                raise SpecError.at(("grid", dimension[0]), f"{shown(repeated)} comes twice, and so would its cells")

    def _sweep(self, axes: Axes) -> Sweep:
        """The combinations that pass `where`."""
        dimensions = self._dimensions(axes)
        places = np.ix_(*(np.arange(len(self.axes[first])) for first, *_ in dimensions))
        values = {name: self.axes[name][at] for names, at in zip(dimensions, places, strict=True) for name in names}
        kept = np.ones([at.size for at in places], bool)
        for condition in self._conditions:
            if condition.axes <= values.keys():
                terms = [values[term] if isinstance(term, str) else term for term in condition.terms]
                for symbol, (left, right) in zip(condition.symbols, pairwise(terms), strict=True):
                    kept &= COMPARISONS[symbol](left, right)
        return Sweep([*map(list, dimensions)], kept)


def _check_known(spec: Spec, name: str, *location: str | int) -> None:
    if name not in spec.grid:
        raise SpecError.at(location, f"the grid has no axis {shown(name)}; {nearest(name, spec.grid, what='axes')}")


def _axes_of_agents(spec: Spec) -> list[Axes]:
    for name in spec.grid:
        if not name.isidentifier() or len(name) > 64:
            rule = "up to 64 letters, digits and underscores, with no digit first"
            raise SpecError.at(("grid",), f"{shown(name)} is not a name for an axis: use {rule}")
    shared: set[str] = set()
    own: list[set[str]] = [set() for _ in spec.agents]
    for location, number, _ in leaves(spec):
        for axis in axes_named(number) if isinstance(number, str) else ():
            _check_known(spec, axis, *location)
            (own[int(location[1])] if location[0] == "agents" else shared).add(axis)
    used = [shared | axes for axes in own]
    for name in spec.grid:
        if not any(name in axes for axes in used):
            raise SpecError.at(("grid", name), f"nothing uses the axis {shown(name)}; write ${name} where it applies")
    return [tuple(name for name in spec.grid if name in axes) for axes in used]


def _links(spec: Spec) -> dict[str, set[str]]:
    """For each axis, those that advance with it, itself among them."""
    linked = {name: {name} for name in spec.grid}
    for index, names in enumerate(spec.zip):
        if len(set(names)) < 2:
            raise SpecError.at(("zip", index), "a zip links two or more different axes")
        for place, name in enumerate(names):
            _check_known(spec, name, "zip", index, place)
            size, wanted = size_of(spec.grid[name]), size_of(spec.grid[names[0]])
            if size != wanted:
                sizes = f"{shown(name)} has {shown(size)} values but {shown(names[0])} has {shown(wanted)}"
                raise SpecError.at(("zip", index, place), f"{sizes}; zipped axes need as many")
        together = set().union(*(linked[name] for name in set(names)))
        linked |= dict.fromkeys(together, together)
    return linked


def _conditions(spec: Spec) -> Iterator[Condition]:
    for index, text in enumerate(spec.where):
        try:
            condition = Condition.parse(text)
        except ValueError as error:
            raise SpecError.at(("where", index), str(error)) from None
        for name in sorted(condition.axes):
            _check_known(spec, name, "where", index)
        yield condition
