"""Plays a kernel's routines over cells, blocks of runs and stretches of steps, without the interpreter."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from banditgrid.core.kernel.memory.block import AREAS, FAULT, SCALARS
from banditgrid.core.lanes.compiler import jit
from banditgrid.core.results.moments import copy, height, push
from banditgrid.core.spec.domains import Floats, Ints

Bytes: TypeAlias = NDArray[np.uint8]


@intrinsic  # type: ignore[untyped-decorator]
def call(_: Any, routine: Any, areas: Any, scalars: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [builder.extract_value(arguments[1], index) for index in range(len(AREAS))]
        values += [builder.extract_value(arguments[2], index) for index in range(len(SCALARS))]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), values)
        return context.get_dummy_value()

    return types.void(routine, areas, scalars), generate


@register_jitable  # type: ignore[untyped-decorator]
def address(array: Any, row: int = 0) -> Any:
    return types.int64(array.ctypes.data) + row * array.strides[0]


@jit(
    "void(UniTuple(i8, 4), UniTuple(i8, 8), i8[::1], i8[::1], f8[:, ::1], f8[:, ::1], u1[:, :, ::1], u1[:, ::1],"
    "f8[:, :, :, ::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1], i8[::1], i8[::1])"
)
def drive(
    routines: tuple[int, ...],
    sizes: tuple[int, ...],
    points: Ints,
    places: Ints,
    varying: Floats,
    numbers: Floats,
    states: Bytes,
    tape: Bytes,
    stacks: Floats,
    moments: Floats,
    finals: Floats,
    totals: Floats,
    stop: Ints,
    progress: Ints,
) -> None:
    """As many cells as `numbers` has rows go through a block together, so that they share its tape."""
    start, fill, play, finish = routines
    seed, first_run, runs, steps, width, stretch, tables_start, bulk_start = sizes
    # With room for one metric, each overwrites the one before, and regret is what stays.
    strides = states.strides[1], tape.strides[0], finals.strides[1] * (finals.shape[1] > 1)
    for first_cell in range(0, len(varying), len(numbers)):
        batch = min(len(numbers), len(varying) - first_cell)
        for member in range(batch):
            for column, place in enumerate(places):
                numbers[member, place] = varying[first_cell + member, column]
        for block in range(-(-runs // width)):
            count, leaf = min(width, runs - block * width), height(block) * stacks.strides[1]
            for first_step in range(1, steps + 1, stretch):
                stop_step = min(first_step + stretch, steps + 1)
                scalars = seed, first_run + block * width, count, first_step, stop_step, *strides
                for member in range(batch):
                    cell, own, state = first_cell + member, address(numbers, member), address(states, member)
                    areas = (
                        *(own, own + 8 * tables_start, state, state + bulk_start, address(tape), address(points)),
                        *(
                            address(stacks, member) + leaf,
                            address(finals, cell) + 8 * block * width,
                            address(totals, cell),
                        ),
                    )
                    if member == 0:
                        call(fill, areas, scalars)
                    if first_step == 1:
                        call(start, areas, scalars)
                    call(play, areas, scalars)
                    if stop[0] or totals[cell, FAULT]:
                        return
                    if stop_step > steps:
                        call(finish, areas, scalars)
                        push(stacks[member], block, width, runs)
                progress[0] += batch * count * (stop_step - first_step)
        for member in range(batch):
            copy(stacks[member, 0].ravel(), moments[first_cell + member].ravel())
