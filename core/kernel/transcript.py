"""A replay's record of one run: a line for each turn, which the kernel writes in place of its totals."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from banditgrid.core.kernel.memory.block import FAULT, TOTALS
from banditgrid.core.kernel.memory.state import Index, State
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import Floats, Ints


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


class TrialReplay(NamedTuple):
    """By look, and from `shares` on by arm as well."""

    looks: Ints
    """Their steps."""
    shares: Floats
    """Of the stretch that ends at the look, like `pulls` and the sums of their `rewards`."""
    pulls: Floats
    rewards: Floats
    true_means: Floats
    q: Floats
    """After the look's learning and stopping, like `n` and `active`."""
    n: Floats
    active: Floats


AnyReplay: TypeAlias = Replay | TrialReplay

PULL = "latest pull"
"""The slot in which a watched game keeps that for every lane."""

_OF_TURN = {Replay: 2, TrialReplay: 1}  # how many fields do not go by arm


def line_length(arms: int, kind: type[AnyReplay] = Replay) -> int:
    return _OF_TURN[kind] + (len(kind._fields) - _OF_TURN[kind]) * arms


def write_line(state: State, turn: Value, of_turn: list[Value], of_arm: Callable[[Index], list[Value]]) -> None:
    """The first lane's values, in the order of the replay's fields."""
    for arm in state.each_arm(unroll=False):
        own = of_arm(arm)
        line = FAULT + 1 + (turn - 1) * (len(of_turn) + len(own) * state.arms)
        for place, value in enumerate(of_turn):
            TOTALS[line + place] = value.lane(0)
        for place, value in enumerate(own, len(of_turn)):
            TOTALS[line + len(own) * arm + place] = value.lane(0)


def read_lines(kind: type[AnyReplay], totals: Floats, turns: int) -> AnyReplay:
    lines, first, fields = totals[FAULT + 1 :].reshape(turns, -1), _OF_TURN[kind], len(kind._fields)
    by_turn = (lines[:, place].copy() for place in range(1, first))
    by_arm = (lines[:, place :: fields - first].copy() for place in range(first, fields))
    return kind(lines[:, 0].astype(np.int64), *by_turn, *by_arm)
