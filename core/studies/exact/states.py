"""The forward recursion of `method: exact`, and the sums that turn its weights into a grid's probabilities.

A state is each arm's pulls and wins. Its weight is the chance of reaching it, without the factors p^wins (1-p)^losses,
so it holds for every pair of arms. A layer is the states after some number of pulls: a plane for each number of pulls
of the first arm, [its wins][the second arm's wins].
"""

import numpy as np
from numba.extending import register_jitable

from banditgrid.core.drivers.native import Bytes, address, call
from banditgrid.core.lanes.jit import jit
from banditgrid.core.lanes.values import LANES
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.studies.exact.rule import Plane


@register_jitable  # type: ignore[untyped-decorator]
def _plane(layer: Floats, pulls: int, first: int) -> Floats:
    start = first * (first + 1) * (3 * pulls - 2 * first + 5) // 6
    return layer[start : start + (first + 1) * (pulls - first + 1)].reshape(first + 1, pulls - first + 1)


@jit("b1(i8, f8[::1], i8, u1[::1], i8, f8[::1], f8[::1], f8[::1])")
def advance(
    rule: int,
    numbers: Floats,
    tables_start: int,
    state: Bytes,
    step: int,
    layer: Floats,
    second: Floats,
    following: Floats,
) -> bool:
    """Fill the layer after `step`, and in `second` the weights that pull the second arm. False if the rule failed."""
    pulls, own, sound = step - 1, address(numbers), True
    chances = np.empty((step + LANES) ** 2)
    _plane(following, step, 0).fill(0)
    for first in range(step):
        call(rule, Plane(own, own + 8 * tables_start, address(state), address(chances), step, first, pulls - first))
        weights, to_second = _plane(layer, pulls, first), _plane(second, pulls, first)
        after_second, after_first = _plane(following, step, first), _plane(following, step, first + 1)
        length = pulls - first + 1
        stride = -(-length // LANES) * LANES
        after_first[0].fill(0)
        for wins in range(first + 1):
            weight, chance, moved = weights[wins], chances[wins * stride :], to_second[wins]
            lost, won, other = after_first[wins], after_first[wins + 1], after_second[wins]
            for index in range(length):
                share = chance[index] if weight[index] > 0 else 0.0
                sound &= share >= 0
                moved[index] = weight[index] * share
                won[index] = weight[index] * (1 - share)
            for index in range(length):
                lost[index] += won[index]
            other[0] += moved[0]
            for index in range(length - 1):
                other[index + 1] += moved[index + 1] + moved[index]
            other[length] += moved[length - 1]
    return sound


@jit("void(i8, f8[::1], f8[::1], f8[:, :, ::1], f8[:, :, ::1], i8[::1], i8[::1], f8[::1], f8[::1])", reorder=True)
def evaluate(
    step: int,
    layer: Floats,
    second: Floats,
    left_powers: Floats,
    right_powers: Floats,
    lefts: Ints,
    rights: Ints,
    chance: Floats,
    earlier: Floats,
) -> None:
    """Add, for each cell, the chance that `step` pulls the second arm, and how often the earlier steps did.

    Powers are [value][of p, or of 1 - p][exponent]. A cell's arms are a place in each, and equal `lefts` are adjacent.
    """
    pulls = step - 1
    sums, terms = np.empty((2, step)), np.empty((len(right_powers), step))
    for first in range(step):
        weights, to_second = _plane(layer, pulls, first), _plane(second, pulls, first)
        length = pulls - first + 1
        for right in range(len(right_powers)):
            for wins in range(length):
                terms[right, wins] = right_powers[right, 0, wins] * right_powers[right, 1, length - 1 - wins]
        reached, moving = sums[0], sums[1]
        for cell, left in enumerate(lefts):
            if cell == 0 or left != lefts[cell - 1]:
                sums.fill(0)
                for wins in range(first + 1):
                    term = left_powers[left, 0, wins] * left_powers[left, 1, first - wins]
                    weight, moved = weights[wins], to_second[wins]
                    for index in range(length):
                        reached[index] += term * weight[index]
                        moving[index] += term * moved[index]
            own, all_states, pulling = terms[rights[cell]], 0.0, 0.0
            for index in range(length):
                all_states += reached[index] * own[index]
                pulling += moving[index] * own[index]
            chance[cell] += pulling
            earlier[cell] += all_states * (length - 1)
