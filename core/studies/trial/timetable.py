"""When the looks are, and what holds at each. Tables are worked out for each cell, and the kernel reads them."""

from collections.abc import Callable

import numpy as np

from banditgrid.core.kernel.memory.numbers import TABLES
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.values import I64, Value
from banditgrid.core.planning.setup import Setup
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.spec.family import Lookup, Source
from banditgrid.core.spec.trial import ZTestStop
from banditgrid.core.studies.trial.bounds import fixed_bound, spending_bounds

_NEVER = 2**62


def waiting_looks(setup: Setup) -> int:
    """The most looks whose rewards are all paid while `delay` still keeps them unknown."""
    delay = np.max(setup.grid.lookup(np.arange(setup.cells))(setup.spec.feedback.delay))
    lists = setup.recorded.lists
    return max(int((looks.searchsorted(looks + delay, "right") - np.arange(len(looks))).max()) for looks in lists)


def z_designs(setup: Setup, stop: ZTestStop, lookup: Lookup) -> tuple[Floats, Ints]:
    """The distinct triples of a side's level, the delay and the group of looks, and the one that each cell has."""
    level = lookup(stop.alpha) / (setup.lineup.epochs[0].arms(lookup) - 1) / stop.sides
    groups = setup.recorded.groups_with(lookup(setup.spec.steps))
    triples = np.column_stack(np.broadcast_arrays(level, lookup(setup.spec.feedback.delay), groups))
    return np.unique(triples, axis=0, return_inverse=True)


def _z_bounds(stop: ZTestStop, looks: Ints, level: float, delay: float) -> list[float]:
    if stop.bounds == "naive":
        return [fixed_bound(level)] * len(looks)
    if stop.bounds == "final":
        return [np.inf] * (len(looks) - 1) + [fixed_bound(level)]
    return spending_bounds(stop.bounds, level, stop.sides, (*((looks[:-1] - delay) / looks[-1]).tolist(), 1))


class Timetable:
    def __init__(self, setup: Setup, state: State) -> None:
        self._setup, self._numbers = setup, state.numbers
        self._steps = self._table(self._steps_of)
        self.waiting = waiting_looks(setup)

    def _groups(self, lookup: Lookup) -> Ints:
        return self._setup.recorded.groups_with(lookup(self._setup.spec.steps))

    def _steps_of(self, lookup: Lookup) -> Floats:
        recorded, groups = self._setup.recorded, self._groups(lookup)
        steps = np.pad(recorded.steps[groups], ((0, 0), (1, 1)))
        return np.where(np.arange(recorded.most + 2) > recorded.sizes[groups, None], float(_NEVER), steps)

    def _table(self, source: Source) -> Callable[[Value], Value]:
        start = self._numbers.lay_out(source)
        return lambda place: TABLES[self._numbers.whole(start, ("timetable", start)) + place]

    @property
    def looks(self) -> Value:
        return self._numbers.whole(
            lambda lookup: self._setup.recorded.sizes[self._groups(lookup)].astype(float), "looks"
        )

    def step(self, look: Value) -> Value:
        """Look 0 is at step 0, and the one after the last never comes."""
        return self._steps(look).to(I64)

    def known_step(self, look: Value) -> Value:
        """The latest step whose reward a look knows, unless it is the last."""
        return self.step(look) - self._numbers.whole(self._setup.spec.feedback.delay, "delay")

    def z_bound(self, stop: ZTestStop, look: Value) -> Value:
        def bounds(lookup: Lookup) -> Floats:
            recorded, (designs, places) = self._setup.recorded, z_designs(self._setup, stop, lookup)
            rows = np.zeros((len(designs), recorded.most))
            for row, (level, delay, group) in zip(rows, designs.tolist(), strict=True):
                looks = recorded.lists[int(group)]
                row[: len(looks)] = _z_bounds(stop, looks, level, delay)
            return rows[places]

        return self._table(bounds)(look - 1)
