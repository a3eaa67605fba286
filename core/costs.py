"""A model of time and memory, in plain arithmetic so that every machine cuts an experiment alike.

Times are those of one core of an AMD EPYC (Zen 5) with AVX-512, fitted to `python -m benchmarks width`.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from banditgrid.core.spec.domains import Floats
from banditgrid.core.tables import METRICS

if TYPE_CHECKING:
    from banditgrid.core.plan import Plan

_MOMENT_BYTES = 3 * 8 * len(METRICS)
_BYTES_PER_ARM = 100


class Costs(NamedTuple):
    """Seconds, by cell."""

    per_run: Floats
    per_cell: Floats
    """For making and storing its rows."""


def game_bytes(plan: "Plan") -> int:
    """The most that one thread needs for one block of games."""
    if plan.exact:
        return 0
    width, arms = int(plan.variants.widths.max()), int(plan.arms.max())
    rings = max(
        plan.variants.ring(index) * (20 + 8 * arms * agent.notes_per_arm)
        for index, agent in enumerate(plan.spec.agents)
    )
    return width * (rings + arms * _BYTES_PER_ARM) + len(plan.steps) * _MOMENT_BYTES


def _per_cell(plan: "Plan") -> Floats:
    return 1e-9 * (500 + 150 * len(plan.steps) + 20 * plan.arms.astype(np.float64))


def simulated(plan: "Plan") -> Costs:
    spec, variants, arms = plan.spec, plan.variants, plan.arms.astype(np.float64)
    by_agent = np.diff(plan.grid.starts)
    wide = np.where(variants.narrow, 1.0, 2.0)
    choice = np.repeat([agent.nanoseconds() for agent in spec.agents], by_agent) * arms * wide * 0.5
    access = np.where(variants.unrolled, 0.05 * arms * wide, 5.0)
    reward = sum(family.nanoseconds for family in plan.lineup.families)
    drift = 0.5 * arms if spec.bandit.drift else 0
    game = spec.steps * (choice + access + reward + drift) + 0.4 * len(plan.steps) + 5 + arms
    blocks = -(-plan.runs // variants.widths)
    return Costs(1e-9 * game * np.maximum(variants.widths, 32) * blocks / plan.runs, _per_cell(plan))


def exact(plan: "Plan") -> Costs:
    steps, points = plan.spec.steps, plan.steps.astype(np.float64)
    _, setting, sizes = np.unique(plan.settings, return_inverse=True, return_counts=True)
    choice = np.repeat([agent.nanoseconds() for agent in plan.spec.agents], np.diff(plan.grid.starts))
    recursion = (steps + 2) * (steps + 2) * (steps + 2) * (steps + 2) / 24 * (2 + 4 * choice)
    cubes, squares = (points * points * points).cumsum()[-1] / 6, (points * points).cumsum()[-1] / 2
    shared = recursion + 0.2 * cubes * np.sqrt(sizes[setting])
    return Costs(1e-9 * (shared / sizes[setting] + 0.2 * squares), _per_cell(plan))
