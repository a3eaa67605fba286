"""When the looks are, and what holds at each. Tables are worked out for each cell, and the kernel reads them."""

from collections.abc import Callable

import numpy as np

from banditgrid.core.kernel.memory.numbers import TABLES
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.lanes.values import I64, Value
from banditgrid.core.planning.recording import look_steps
from banditgrid.core.planning.setup import Setup
from banditgrid.core.spec.domains import Amount, Floats, Ints
from banditgrid.core.spec.family import Lookup, Source
from banditgrid.core.spec.model import Spec
from banditgrid.core.spec.trial import ZTestStop
from banditgrid.core.studies.trial.bounds import fixed_bound, spending_bounds

_NEVER = 2**62


def waiting_looks(setup: Setup) -> int:
    """The most looks whose rewards are all paid while `delay` still keeps them unknown."""
    delay = np.max(setup.grid.lookup()(setup.spec.feedback.delay))
    lists = setup.recorded.lists
    return max(int((looks.searchsorted(looks + delay, "right") - np.arange(len(looks))).max()) for looks in lists)


def z_designs(spec: Spec, arms: Amount, stop: ZTestStop, lookup: Lookup) -> tuple[Floats, Ints]:
    """The distinct triples of a side's level, the delay and the length, and the one that each cell has."""
    level = lookup(stop.alpha) / (arms - 1) / stop.sides
    triples = np.column_stack(np.broadcast_arrays(level, lookup(spec.feedback.delay), lookup(spec.steps)))
    return np.unique(triples, axis=0, return_inverse=True)


def _z_bounds(stop: ZTestStop, looks: Ints, level: float, delay: float) -> list[float]:
    if stop.bounds == "naive":
        return [fixed_bound(level)] * len(looks)
    if stop.bounds == "final":
        return [np.inf] * (len(looks) - 1) + [fixed_bound(level)]
    return spending_bounds(stop.bounds, level, stop.sides, (*((looks[:-1] - delay) / looks[-1]).tolist(), 1))


class Timetable:
    def __init__(self, shape: Shape, state: State) -> None:
        self._shape, self._spec, self._numbers, self.waiting = shape, shape.spec, state.numbers, shape.waiting
        self._steps = self._table(self._steps_of)

    def _looks_of(self, length: float) -> Ints:
        assert self._spec.looks
        return look_steps(self._spec.looks, int(length))

    def _steps_of(self, lookup: Lookup) -> Floats:
        lengths, places = np.unique(np.atleast_1d(lookup(self._spec.steps)), return_inverse=True)
        rows = np.full((len(lengths), self._shape.most_looks + 2), float(_NEVER))
        for row, looks in zip(rows, map(self._looks_of, lengths), strict=True):
            row[0], row[1 : 1 + len(looks)] = 0, looks
        return rows[places]

    def _table(self, source: Source) -> Callable[[Value], Value]:
        start = self._numbers.lay_out(source)
        return lambda place: TABLES[self._numbers.whole(start, ("timetable", start)) + place]

    @property
    def looks(self) -> Value:
        return self._numbers.whole(lambda lookup: (self._steps_of(lookup)[:, 1:] < _NEVER).sum(1), "looks")

    def step(self, look: Value) -> Value:
        """Look 0 is at step 0, and the one after the last never comes."""
        return self._steps(look).to(I64)

    def known_step(self, look: Value) -> Value:
        """The latest step whose reward a look knows, unless it is the last."""
        return self.step(look) - self._numbers.whole(self._spec.feedback.delay, "delay")

    def z_bound(self, stop: ZTestStop, look: Value) -> Value:
        def bounds(lookup: Lookup) -> Floats:
            designs, places = z_designs(self._spec, self._shape.lineup.epochs[0].arms(lookup), stop, lookup)
            rows = np.zeros((len(designs), self._shape.most_looks))
            for row, (level, delay, length) in zip(rows, designs.tolist(), strict=True):
                looks = self._looks_of(length)
                row[: len(looks)] = _z_bounds(stop, looks, level, delay)
            return rows[places]

        return self._table(bounds)(look - 1)
