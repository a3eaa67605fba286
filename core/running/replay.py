"""One game played again by the same code, with every step written down."""

from typing import NamedTuple

import numpy as np

from banditgrid.core.errors import QueryError, SimulationError, SpecError
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.spec.limits import Limits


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


def replay(plan: Plan, cell: int, run: int, limits: Limits, steps: int | None = None) -> Replay:
    """The whole game, or its first `steps`."""
    from banditgrid.core.drivers.cpu import kernel_for  # a process that never replays is spared numba

    if plan.exact:
        raise QueryError("an exact experiment plays no games, so there is none to replay")
    if not 0 <= run < plan.runs:
        raise QueryError(f"there is no run {run}; they are numbered from 0 to {plan.runs - 1}")
    if steps is not None and steps < 1:
        raise QueryError(f"a replay needs at least one step, not {steps}")
    steps = min(steps or plan.spec.steps, plan.spec.steps)
    [(variant, _)] = plan.variants.among(np.array([cell]))
    try:
        what = f"numbers in {steps:,} steps of this game (ask for fewer `steps`)"
        limits.check("replay_numbers", steps * (2 + 4 * int(plan.arms[cell])), what)
        lines = kernel_for(plan, variant._replace(watched=True)).watch(plan, cell, run, steps)
    except (SpecError, SimulationError) as error:
        raise QueryError(str(error)) from None
    by_arm = (lines[:, first::4].copy() for first in range(2, 6))
    return Replay(lines[:, 0].astype(np.int64), lines[:, 1].copy(), *by_arm)
