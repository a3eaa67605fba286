"""Runs a part of a kernel on rows of numbers, one row in each lane."""

import ctypes

import numpy as np
from llvmlite import ir

from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.compiler import compiled
from banditgrid.core.lanes.flow import routine
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import F64, LANES
from banditgrid.core.planning.variants import Variant

MOST_ARMS = 64
GIVEN, FOUND = Array("given", F64), Array("found", F64)
AREAS = ("numbers", "state", "bulk", "given", "found")


class Bench:
    """`write(state)` reads rows of `GIVEN` and sets rows of `FOUND`. The number of arms is left open."""

    def __init__(self, write):
        module, self.state = ir.Module(), State(Variant(0, F64, 0), "$arms", MOST_ARMS)
        with routine(module, "reset", AREAS, []):
            with routine(module, "work", AREAS, []):
                write(self.state)
            self.state.reset()
        self.code = compiled(str(module))

    def __call__(self, rows, outputs, arms=1):
        rows = np.asarray(rows, float)
        given = np.resize(rows, (-(-len(rows) // LANES), LANES, rows.shape[1])).transpose(0, 2, 1).copy()
        found, (numbers, places, _) = np.zeros((len(given), outputs, LANES)), self.state.numbers.filled()
        numbers[places] = arms
        memory = [np.zeros(self.state.bytes[area] // 8 + 1) for area in ("state", "bulk")]
        routines = [
            ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(self.code.address(name)) for name in ("reset", "work")
        ]
        for strip in zip(given, found, strict=True):
            for call in routines:
                call(*(area.ctypes.data for area in (numbers, *memory, *strip)))
        return found.transpose(0, 2, 1).reshape(-1, outputs)[: len(rows)]
