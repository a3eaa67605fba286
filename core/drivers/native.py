"""What numba compiles: playing a kernel's routines and reducing its values, without the interpreter."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from banditgrid.core.kernel.memory.block import FAULT, Arguments
from banditgrid.core.lanes.jit import jit
from banditgrid.core.results.tree import LEAF, joins_at, merged_sums, with_run
from banditgrid.core.spec.domains import Floats, Ints

Bytes: TypeAlias = NDArray[np.uint8]

_SERIES_AT_ONCE = 64  # so that each is read on while its page and next line are at hand

register_jitable(joins_at)
register_jitable(merged_sums)
register_jitable(with_run)


@intrinsic  # type: ignore[untyped-decorator]
def call(_: Any, routine: Any, arguments: Any) -> Any:
    """Call the routine at an address with the fields of a named tuple."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        values = [builder.extract_value(given[1], index) for index in range(len(arguments))]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(given[0], function.as_pointer()), values)
        return context.get_dummy_value()

    return types.void(routine, arguments), generate


@register_jitable  # type: ignore[untyped-decorator]
def address(array: Any, row: int = 0) -> Any:
    return types.int64(array.ctypes.data) + row * array.strides[0]


@register_jitable  # type: ignore[untyped-decorator]
def _push(stack: Floats, top: int, first: int, stop: int, runs: int) -> int:
    """Merge the leaf at `top` of a stack of moments as far as it goes. Returns where the next leaf belongs."""
    while joins_at(first, stop, runs) != first:
        shifts, totals, squares = stack[top - 1, 0], stack[top - 1, 1], stack[top - 1, 2]
        their_shifts, their_totals, their_squares = stack[top, 0], stack[top, 1], stack[top, 2]
        for at in range(len(shifts)):
            distance = their_shifts[at] - shifts[at]
            totals[at], squares[at] = merged_sums(
                distance, totals[at], squares[at], their_totals[at], their_squares[at], float(stop - first)
            )
        top, first = top - 1, joins_at(first, stop, runs)
    return top + 1


@register_jitable  # type: ignore[untyped-decorator]
def _copy(source: Floats, target: Floats) -> None:
    """Assigning a slice would do, but takes numba seconds to compile."""
    for index in range(len(target)):
        target[index] = source[index]


@jit(
    "void(UniTuple(i8, 5), UniTuple(i8, 10), UniTuple(i8, 4), i8[::1], i8[::1], f8[:, ::1], f8[:, ::1],"
    "u1[:, :, :, ::1], u1[:, :, ::1], f8[:, :, :, ::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1],"
    "f8[::1], i8[::1], f8[::1])"
)
def drive(
    routines: tuple[int, ...],
    sizes: tuple[int, ...],
    window: tuple[int, ...],
    points: Ints,
    places: Ints,
    varying: Floats,
    numbers: Floats,
    states: Bytes,
    tapes: Bytes,
    stacks: Floats,
    moments: Floats,
    values: Floats,
    totals: Floats,
    work: Floats,
    stop: Ints,
    progress: Floats,
) -> None:
    """As many cells as `numbers` has rows go through a block together, so that they share its tape.

    Once all their strips are resting, by the byte `resting_at` of their states, only the recorded turns are played.
    Only the `window`'s turns are played, and `points` and `moments` begin with its first point. If more windows follow,
    each block has its own row of `states` and `tapes` to go on from.
    """
    seed_tape, start, fill, play, finish = routines
    seed, first_run, runs, turns, width, stretch, tables_start, bulk_start, resting_at, strip = sizes
    first_turn, last_turn, points_before, moments_before = window
    for first_cell in range(0, len(varying), len(numbers)):
        batch, work_per_turn, top = min(len(numbers), len(varying) - first_cell), 0.0, 0
        for member in range(batch):
            work_per_turn += work[first_cell + member] / turns
            for column, place in enumerate(places):
                numbers[member, place] = varying[first_cell + member, column]
        for first in range(0, runs, width):
            count, leaf = min(width, runs - first), top
            block, tape = states[first // width % len(states)], tapes[first // width % len(states)]
            strips, first_step, point, resting = -(-count // strip), first_turn, 0, False
            while first_step <= last_turn:
                stop_step = min(first_step + (1 if resting else stretch), last_turn + 1)
                for member in range(batch):
                    cell, own, state = first_cell + member, address(numbers, member), address(block, member)
                    arguments = Arguments(
                        numbers=own,
                        tables=own + 8 * tables_start,
                        state=state,
                        bulk=state + bulk_start,
                        tape=address(tape),
                        points=address(points, -points_before),
                        moments=address(stacks, member) + leaf * stacks.strides[1] - 8 * moments_before,
                        values=address(values, cell) + 8 * first,
                        totals=address(totals, cell),
                        stop=address(stop),
                        seed=seed,
                        first_run=first_run + first,
                        runs=count,
                        first_step=first_step,
                        stop_step=stop_step,
                        recording=1,
                        state_stride=block.strides[1],
                        bulk_stride=block.strides[1],
                        tape_stride=tape.strides[0],
                        values_stride=values.strides[1],
                    )
                    if member == 0 and first_step == 1:
                        call(seed_tape, arguments)
                    if member == 0:
                        call(fill, arguments)
                    if first_step == 1:
                        call(start, arguments)
                    call(play, arguments)
                    if stop[0] or totals[cell, FAULT]:
                        return
                    if stop_step > turns:
                        call(finish, arguments)
                    if stop_step > last_turn:
                        top = _push(stacks[member], leaf, first, first + count, runs)
                resting = resting or (resting_at >= 0 and bool(block[:batch, :strips, resting_at].all()))
                while resting and stop_step <= last_turn and points[point] < stop_step:
                    point += 1
                following = max(points[point], stop_step) if resting else stop_step
                progress[0] += work_per_turn * count * (following - first_step)
                first_step = following
        for member in range(batch):
            _copy(stacks[member, 0].ravel(), moments[first_cell + member].ravel())


@jit("f8[:, :, ::1](f8[:, :, :], i8[::1])")
def moments_of(values: Floats, baselines: Ints) -> Floats:
    """[cell, order, series], of values [cell, series, run] less those of each cell's baseline, unless that is -1."""
    _, series, runs = values.shape
    found = np.zeros((len(baselines), 3, series))
    for start in range(0, series, _SERIES_AT_ONCE):
        stack = np.zeros((64, 3, min(_SERIES_AT_ONCE, series - start)))
        for cell, baseline in enumerate(baselines):
            if baseline == cell:
                continue
            top, weight, other = 0, 1.0 if baseline >= 0 else 0.0, baseline if baseline >= 0 else cell
            for first in range(0, runs, LEAF):
                stop = min(runs, first + LEAF)
                for at in range(stack.shape[2]):
                    own, theirs = values[cell, start + at, first:stop], values[other, start + at, first:stop]
                    shift, total, squares = own[0] - weight * theirs[0], 0.0, 0.0
                    for run in range(len(own)):
                        total, squares = with_run(total, squares, own[run] - weight * theirs[run] - shift)
                    stack[top, 0, at], stack[top, 1, at], stack[top, 2, at] = shift, total, squares
                top = _push(stack, top, first, stop, runs)
            for order in range(3):
                _copy(stack[0, order], found[cell, order, start : start + stack.shape[2]])
    return found
