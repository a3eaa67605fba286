"""A replay's record of one run: a line for each turn, which the kernel writes in place of its totals."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from banditgrid.core.kernel.memory.block import FAULT, TOTALS
from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.kernel.memory.features import Features
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import span
from banditgrid.core.lanes.values import Value
from banditgrid.core.spec.domains import Floats, Ints


class Replay(NamedTuple):
    """By step, and from `true_means` to `n` by arm as well."""

    pulls: Ints
    rewards: Floats
    true_means: Floats
    payouts: Floats
    """What each arm would have paid."""
    q: Floats
    """After the step's learning, like `n`."""
    n: Floats
    contexts: Floats
    """By step and feature. Without a context, there are no features."""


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

_FIELDS = {Replay: (2, 4), TrialReplay: (1, 7)}  # how many go by turn alone, and how many by arm


def line_length(arms: int, features: int, kind: type[AnyReplay] = Replay) -> int:
    of_turn, of_arm = _FIELDS[kind]
    return of_turn + of_arm * arms + features


def write_line(
    kind: type[AnyReplay],
    state: State,
    turn: Value,
    of_turn: list[Value],
    of_arm: Callable[[Index], list[Value]],
    features: Features,
) -> None:
    """The first lane's values, in the order of the replay's fields."""
    first, each = _FIELDS[kind]
    line = FAULT + 1 + (turn - 1) * (first + each * state.arms + features.size)
    for place, value in enumerate(of_turn):
        TOTALS[line + place] = value.lane(0)
    for arm in state.each_arm(unroll=False):
        for place, value in enumerate(of_arm(arm), first):
            TOTALS[line + each * arm + place] = value.lane(0)
    for index in span(0, features.size):
        TOTALS[line + first + each * state.arms + index] = features.rows().row(index).lane(0)


def read_lines(kind: type[AnyReplay], totals: Floats, turns: int, arms: int) -> AnyReplay:
    (first, each), lines = _FIELDS[kind], totals[FAULT + 1 :].reshape(turns, -1)
    stop = first + each * arms
    by_turn = (lines[:, place].copy() for place in range(1, first))
    by_arm = (lines[:, place:stop:each].copy() for place in range(first, first + each))
    contexts = [lines[:, stop:].copy()] if kind is Replay else []
    return kind(lines[:, 0].astype(np.int64), *by_turn, *by_arm, *contexts)
