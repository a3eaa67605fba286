"""A compiled game, and the memory that it plays in."""

import math
import threading
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.drivers.control import Control
from banditgrid.core.drivers.native import drive
from banditgrid.core.errors import SimulationError
from banditgrid.core.kernel.memory.block import FAULT, FIRST_SHARE, ROUTINES
from banditgrid.core.kernel.memory.state import CACHE_LINE
from banditgrid.core.kernel.memory.tape import STRETCH
from banditgrid.core.lanes.compiler import compiled
from banditgrid.core.lanes.values import LANES
from banditgrid.core.planning.variants import Variant
from banditgrid.core.results.tables import METRICS
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.studies.game.loop import Game

LARGEST_BATCH = 64
_BATCH_CACHE_BYTES = 2**20
_BATCH_STACK_BYTES = 2**25
_KEPT_FOR_A_PLAN = 64

_kernels: WeakKeyDictionary[Plan, dict[Variant, "Kernel"]] = WeakKeyDictionary()
_building = threading.Lock()


class Played(NamedTuple):
    moments: Floats
    """[cell, 3, point x metric]"""
    finals: Floats
    """[cell, metric, run], for the last metrics: the values at the last step."""
    totals: Floats
    """[cell, place], with the places of `block.TOTALS`."""


def kernel_for(plan: Plan, variant: Variant) -> "Kernel":
    with _building:
        own = _kernels.setdefault(plan, {})
        if variant not in own:
            if len(own) == _KEPT_FOR_A_PLAN:
                del own[next(iter(own))]
            own[variant] = Kernel(Game(plan, variant))
        return own[variant]


class Kernel:
    def __init__(self, game: Game) -> None:
        state, self._code = game.state, compiled(game.source)
        self._routines = tuple(map(self._code.address, ROUTINES))
        self._numbers, self._bytes, self._faults = state.numbers, state.bytes, state.faults
        self._shared, self._places = state.numbers.shared(), state.numbers.places()
        self._tape_bytes = game.tape.bytes

    def play(self, plan: Plan, cells: Ints, runs: range, control: Control) -> Played:
        metrics = len(METRICS) if plan.spec.compare else 1
        return self._drive(plan, cells, runs, plan.spec.steps, plan.steps, metrics, int(plan.arms.max()), control)

    def watch(self, plan: Plan, cell: int, run: int, steps: int) -> Floats:
        """The line of each step, as `Game` writes it down."""
        size = steps * (2 + 4 * int(plan.arms[cell]))
        played = self._drive(plan, np.array([cell]), range(run, run + 1), steps, plan.steps[:0], 0, size, Control())
        return played.totals[0, FIRST_SHARE:].reshape(steps, -1)

    def _drive(
        self, plan: Plan, cells: Ints, runs: range, steps: int, points: Ints, metrics: int, room: int, control: Control
    ) -> Played:
        width, values = int(plan.variants.widths[cells[0]]), len(points) * len(METRICS)
        strips, padded = -(-min(width, len(runs)) // LANES), -(-len(runs) // LANES) * LANES
        depth, state_bytes = (-(-len(runs) // width)).bit_length(), sum(self._bytes.values())
        most = min(
            LARGEST_BATCH,
            _BATCH_CACHE_BYTES // (strips * state_bytes + self._shared.nbytes),
            _BATCH_STACK_BYTES // (1 + 24 * values * depth),
        )
        batch = -(-len(cells) // -(-len(cells) // max(1, most)))
        played = Played(
            np.empty((len(cells), 3, values)),
            np.empty((len(cells), metrics, padded)),
            np.zeros((len(cells), FIRST_SHARE + room)),
        )
        sizes = (plan.spec.seed or 0, runs.start, len(runs), steps, width, STRETCH)
        drive(
            self._routines,
            (*sizes, self._numbers.tables_start, self._bytes["state"]),
            np.append(points, 0),
            self._places,
            self._numbers.varying(plan.grid.lookup(cells), len(cells)),
            np.tile(self._shared, (batch, 1)),
            _aligned(batch, strips, state_bytes),
            _aligned(strips, self._tape_bytes),
            np.empty((batch, depth, 3, values)),
            *played,
            control.flag,
            control.counter(),
        )
        control.check()
        if (faults := played.totals[:, FAULT]).any():
            raise SimulationError(self._faults[int(faults.max()) - 1] + plan.grid.place_of(cells[faults.argmax()]))
        return played._replace(finals=played.finals[..., : len(runs)])


def _aligned(*shape: int) -> NDArray[Any]:
    """Rows that start on a cache line and are an odd number of lines apart, so that they share no cache sets."""
    shape = (*shape[:-1], shape[-1] | CACHE_LINE)
    memory = np.zeros(math.prod(shape) + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][: math.prod(shape)].reshape(shape)
