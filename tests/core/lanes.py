"""Running a traced function on given words."""

import ctypes

import numpy as np
from llvmlite import ir

from banditgrid.core.lanes.compiler import compiled
from banditgrid.core.lanes.flow import routine, span
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import LANES, U32


def in_lanes(function, inputs):
    """What `function` makes of each row of words, with a lane for each row."""
    (count, size), module = inputs.shape, ir.Module()
    given = np.array(inputs.reshape(-1, LANES, size).swapaxes(1, 2), np.uint32, order="C")
    with routine(module, "apply", ["given", "found"], []):
        for strip in span(0, len(given)):
            outputs = function([Array("given", U32).row(strip * size + index) for index in range(size)])
            for index, word in enumerate(outputs):
                Array("found", U32).set_row(strip * len(outputs) + index, word)
    code, found = compiled(str(module)), np.zeros((len(given), len(outputs), LANES), np.uint32)
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(code.address("apply"))(given.ctypes, found.ctypes)
    return found.swapaxes(1, 2).reshape(count, -1)
