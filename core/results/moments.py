"""Means and variances that merge. Runs always merge along the same binary tree, so no chunking changes a bit.

Moments are [3, values]: a shift, and the sums of the deviations from it and of their squares. The shift is the first
run's value, so a large mean cancels nothing.
"""

import math

import numpy as np
from numba.extending import register_jitable

from banditgrid.core.lanes.compiler import jit
from banditgrid.core.spec.domains import Floats, Ints

_LEAF = 8


@register_jitable  # type: ignore[untyped-decorator]
def merge(left: Floats, right: Floats, right_runs: int) -> None:
    shifts, sums, squares, runs = left[0], left[1], left[2], float(right_runs)
    their_shifts, their_sums, their_squares = right[0], right[1], right[2]
    for index in range(len(shifts)):
        distance = their_shifts[index] - shifts[index]
        moved = their_sums[index] + runs * distance
        squares[index] += their_squares[index] + distance * (their_sums[index] + moved)
        sums[index] += moved


@register_jitable  # type: ignore[untyped-decorator]
def height(leaves: int) -> int:
    """How many subtrees wait on the stack after this many leaves. The next leaf goes above them."""
    ones = 0
    while leaves:
        ones, leaves = ones + 1, leaves & (leaves - 1)
    return ones


@register_jitable  # type: ignore[untyped-decorator]
def push(stack: Floats, leaf: int, width: int, runs: int) -> None:
    """Merge the leaf on top of the stack as far as it goes. After the last one, the whole tree lies at the bottom."""
    top, size, stop = height(leaf), 1, min(runs, (leaf + 1) * width)
    while top and (leaf & size or stop == runs):
        if leaf & size:
            merge(stack[top - 1], stack[top], stop - (leaf & -size) * width)
            top -= 1
        size *= 2


@jit("void(f8[:, :, ::1], f8[:, :, ::1], i8[::1])")
def merge_cells(left: Floats, right: Floats, right_runs: Ints) -> None:
    for cell in range(len(left)):
        if right_runs[cell]:
            merge(left[cell], right[cell], right_runs[cell])


@jit("b1(f8[:, :, :], i8[:], i8[:], i8, f8[:, :, ::1], f8[:, :, ::1])")
def estimate(moments: Floats, runs: Ints, steps: Ints, summed: int, means: Floats, errors: Floats) -> bool:
    """Fill means and standard errors, [metric, cell, point], with the metric `summed` per step. False on overflow."""
    finite, metrics = True, len(means)
    for cell in range(len(moments)):
        count, shifts, sums, squares = float(runs[cell]), moments[cell, 0], moments[cell, 1], moments[cell, 2]
        weight = 1 / (count * (count - 1))
        for point, step in enumerate(steps):
            for metric in range(metrics):
                index = point * metrics + metric
                shift, total = shifts[index], sums[index]
                mean = (count * shift + total) / count if total else shift
                error = math.sqrt(max(squares[index] - total * (total / count), 0.0) * weight)
                if metric == summed:
                    mean, error = mean / step, error / step
                means[metric, cell, point], errors[metric, cell, point] = mean, error
                finite &= math.isfinite(shift + squares[index])
    return finite


@jit("f8[:, :, ::1](f8[:, :, :], i8[::1])")
def differences(finals: Floats, baselines: Ints) -> Floats:
    """The moments of each cell's values, [cell, metric, run], less those of its baseline in the same run."""
    _, metrics, runs = finals.shape
    found, stack = np.zeros((len(baselines), 3, metrics)), np.zeros((64, 3, metrics))
    for cell, baseline in enumerate(baselines):
        for leaf in range(-(-runs // _LEAF) if baseline != cell else 0):
            top = height(leaf)
            for metric in range(metrics):
                own, theirs = finals[cell, metric], finals[baseline, metric]
                shift, total, squares = own[leaf * _LEAF] - theirs[leaf * _LEAF], 0.0, 0.0
                for run in range(leaf * _LEAF, min(runs, (leaf + 1) * _LEAF)):
                    deviation = own[run] - theirs[run] - shift
                    total, squares = total + deviation, squares + deviation * deviation
                stack[top, 0, metric], stack[top, 1, metric], stack[top, 2, metric] = shift, total, squares
            push(stack, leaf, _LEAF, runs)
        if baseline != cell:
            copy(stack[0].ravel(), found[cell].ravel())
    return found


@register_jitable  # type: ignore[untyped-decorator]
def copy(source: Floats, target: Floats) -> None:
    """Assigning a slice would do, but takes numba seconds to compile."""
    for index in range(len(target)):
        target[index] = source[index]
