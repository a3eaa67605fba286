"""A replay's record of one run: a line for each turn, which the kernel writes in place of its totals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from banditgrid.core.kernel.memory.block import FAULT, TOTALS
from banditgrid.core.kernel.memory.state import Index, State
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import Floats, Ints

_OF_TURN = 2  # the first so many of a replay's fields


class Replay(NamedTuple):
    """By step, and from `true_means` on by arm as well."""

    pulls: Ints
    rewards: Floats
    true_means: Floats
    payouts: Floats
    """What each arm would have paid."""
    q: Floats
    """After the step's learning, like `n`."""
    n: Floats


_OF_ARM = len(Replay._fields) - _OF_TURN


def line_length(arms: int) -> int:
    return _OF_TURN + _OF_ARM * arms


def write_line(state: State, turn: Value, of_turn: list[Value], of_arm: Callable[[Index], list[Value]]) -> None:
    """The first lane's values, in the order of the fields of `Replay`."""
    line = FAULT + 1 + (turn - 1) * (_OF_TURN + _OF_ARM * state.arms)
    for place, value in enumerate(of_turn):
        TOTALS[line + place] = value.lane(0)
    for arm in state.each_arm(unroll=False):
        for place, value in enumerate(of_arm(arm), _OF_TURN):
            TOTALS[line + _OF_ARM * arm + place] = value.lane(0)


def read_lines(totals: Floats, turns: int) -> Replay:
    lines = totals[FAULT + 1 :].reshape(turns, -1)
    by_arm = (lines[:, first::_OF_ARM].copy() for first in range(_OF_TURN, _OF_TURN + _OF_ARM))
    return Replay(lines[:, 0].astype(np.int64), lines[:, 1].copy(), *by_arm)
