"""A model of time and memory, in plain arithmetic so that every machine cuts an experiment alike.

Times are those of one core of an AMD EPYC (Zen 5) with AVX-512, fitted to `python -m benchmarks width`.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from banditgrid.core.lanes.values import LANES
from banditgrid.core.planning.recording import MOMENT_BYTES
from banditgrid.core.spec.agent import AgentSpec
from banditgrid.core.spec.domains import Amount, Floats

if TYPE_CHECKING:
    from banditgrid.core.running.plan import Plan

_BYTES_PER_ARM = 150
_LATENCY = 22  # the nanoseconds of a step that has no other strips to overlap with


class Costs(NamedTuple):
    """Seconds, by cell."""

    per_run: Floats
    per_cell: Floats
    """For making its rows."""
    longest: float
    """Of the pieces that only one core can work on."""


def game_bytes(plan: "Plan") -> int:
    """The most that one thread needs for one block of games."""
    if plan.exact:
        return 0
    width, arms = min(int(plan.variants.widths.max()), _whole_strips(plan.runs)), int(plan.arms.max())
    rings = max(
        plan.variants.ring(index) * (20 + 8 * arms * agent.notes_per_arm)
        for index, agent in enumerate(plan.spec.agents)
    )
    return width * (rings + arms * _BYTES_PER_ARM) + len(plan.steps) * MOMENT_BYTES


def _whole_strips(runs: int) -> int:
    return -(-runs // LANES) * LANES


def _per_cell(plan: "Plan") -> Floats:
    return 1e-9 * (1000 + 60 * len(plan.steps) + 20 * plan.arms.astype(np.float64))


def _by_agent(plan: "Plan", value: Callable[[AgentSpec, Floats], Amount]) -> Floats:
    """For each cell, a value of its policy and its number of arms."""
    arms = np.split(plan.arms.astype(np.float64), plan.grid.starts[1:-1])
    return np.concatenate([value(agent, own) + 0 * own for agent, own in zip(plan.spec.agents, arms, strict=True)])


def simulated(plan: "Plan") -> Costs:
    spec, variants, arms = plan.spec, plan.variants, plan.arms.astype(np.float64)
    update = np.where(variants.unrolled, 0.045 * arms, 1.1)
    updates = 1 if spec.feedback.immediate else 2
    agent = _by_agent(plan, lambda policy, arms: policy.nanoseconds(arms)) + updates * update
    agent += _by_agent(plan, lambda policy, _: policy.learning().window is not None) * 3 * update
    agent += _by_agent(plan, lambda policy, arms: (policy.learning().discount is not None) * (0.3 + 0.15 * arms))

    world: Amount = 0.12 / plan.cells + sum(family.nanoseconds for family in plan.lineup.families)  # cells share draws
    if spec.bandit.drift:
        world += 0.4 + 0.35 * arms
    if spec.bandit.turnover is not None:
        chance = plan.grid.lookup(np.arange(plan.cells))(spec.bandit.turnover)
        world += np.minimum(1, LANES * chance) * (6 + 0.15 * arms)

    pull = agent * np.where(variants.narrow, 1.0, np.where(variants.unrolled, 2.2, 1.4)) + world
    lanes = np.minimum(variants.widths, _whole_strips(plan.runs))
    pull = np.maximum(pull, (_LATENCY + LANES * pull) / lanes)
    game = spec.steps * pull + 0.25 * len(plan.steps) + 4 + arms
    per_run = 1e-9 * game * _whole_strips(plan.runs) / plan.runs
    return Costs(per_run, _per_cell(plan), 1e-9 * float((game * lanes).max()))


def exact(plan: "Plan") -> Costs:
    steps, points = plan.spec.steps + 2, plan.steps.astype(np.float64)
    _, setting, sizes = np.unique(plan.settings, return_inverse=True, return_counts=True)
    states = steps * steps * steps * steps / 24
    recursion = states * (1.1 + 3.5 * _by_agent(plan, lambda policy, arms: policy.nanoseconds(arms)))
    cubes, squares = (points * points * points).cumsum()[-1] / 6, (points * points).cumsum()[-1] / 2
    shared = recursion + 0.2 * cubes * np.sqrt(sizes[setting])
    return Costs(1e-9 * (shared / sizes[setting] + 0.2 * squares), _per_cell(plan), 1e-9 * float(recursion.max()))
