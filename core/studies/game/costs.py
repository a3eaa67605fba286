"""A model of a game's time and memory, fitted to `python -m benchmarks width` and judged by `estimates`."""

from collections.abc import Callable

import numpy as np

from banditgrid.core.lanes.values import LANES
from banditgrid.core.planning.setup import Setup
from banditgrid.core.spec.agent import AgentSpec
from banditgrid.core.spec.domains import Amount, Floats, Ints
from banditgrid.core.studies.game import context_costs
from banditgrid.core.studies.study import Costs, row_seconds

_BYTES_PER_ARM = 150
_DECISION_BYTES_PER_ARM = 104
_LATENCY = 22  # the nanoseconds of a step that has no other strips to overlap with
_EARLY_STOP = 10_000


def block_bytes(setup: Setup) -> int:
    width, arms = int(setup.block_runs.max()), int(setup.arms.max())
    rings = max(
        setup.variants.ring(index) * (28 + 8 * agent.stops + 8 * arms * agent.notes_per_arm)
        + 8 * arms * setup.variants.restart_ring(index)
        for index, agent in enumerate(setup.spec.agents)
    )
    return context_costs.block_bytes(setup) + width * (
        rings + arms * (_BYTES_PER_ARM + _DECISION_BYTES_PER_ARM * setup.spec.decides)
    )


def _by_agent(setup: Setup, value: Callable[[AgentSpec, Floats], Amount]) -> Floats:
    """For each cell, a value of its policy and its number of arms."""
    arms = np.split(setup.arms.astype(np.float64), setup.grid.starts[1:-1])
    return np.concatenate([value(agent, own) + 0 * own for agent, own in zip(setup.spec.agents, arms, strict=True)])


def _until_the_stop(steps: Ints) -> Floats:
    """A guess that is off by the same factor if runs stop early as if they never do."""
    return np.asarray(np.minimum(steps, np.sqrt(float(_EARLY_STOP) * steps)))


def costs(setup: Setup) -> Costs:
    spec, variants, arms = setup.spec, setup.variants, setup.arms.astype(np.float64)
    drawing = setup.lineup.drawing_nanoseconds
    update = np.where(variants.unrolled, 0.045 * arms, 1.0)
    update *= 1 - 0.5 * ~variants.unrolled * _by_agent(setup, lambda policy, _: policy.steady)
    updates = 1 if spec.feedback.immediate else 2
    agent = _by_agent(setup, lambda policy, arms: policy.nanoseconds(arms)) + updates * update
    agent -= 0.11 * variants.fractions  # no Q is worked out
    agent += _by_agent(setup, lambda policy, _: policy.learning().window is not None) * 3 * update
    agent += _by_agent(setup, lambda policy, arms: (policy.learning().discount is not None) * (0.3 + 0.15 * arms))
    agent += _by_agent(setup, lambda policy, _: bool(policy.common("restart"))) * (2 + 2 * update)

    bounds = setup.lineup.bounds(setup.grid.lookup(), tail=3)
    examples = {type(entry.family): entry.templates[-1] for entry in setup.lineup.entries}.values()
    world = 0.12 / setup.cells + sum(one.sample_nanoseconds(bounds) for one in examples)  # cells share random numbers
    lanes = setup.block_runs
    if setup.lineup.timed:
        arithmetic = 16 + 2 * max(pattern.timed_parts for pattern in setup.patterns)  # once for a whole block
        world += 0.4 + (0.2 + arithmetic / lanes) * arms
    if spec.bandit.drift:
        world += 0.4 + 0.35 * arms
    if spec.bandit.turnover is not None:
        chance = setup.grid.lookup()(spec.bandit.turnover)
        world += np.minimum(1, LANES * chance) * (6 + drawing + 0.15 * arms)

    pull = agent * np.where(variants.narrow, 1.0, np.where(variants.unrolled, 2.2, 1.4)) + world
    if setup.lineup.has_context:
        pull = context_costs.pull_nanoseconds(setup, pull)
    ruled = _by_agent(setup, lambda policy, _: bool(policy.common("stop"))) > 0
    stops = ruled | (_by_agent(setup, lambda policy, _: policy.stops and not policy.fixed_budget) > 0)
    pull += spec.decides * (0.1 if setup.lineup.binary else 0.3 + 2 * update) + ruled * 2.2 * arms
    pull = np.maximum(pull, (_LATENCY * np.where(variants.fractions, 0.3, 1) + LANES * pull) / lanes)
    played = np.where(stops, _until_the_stop(setup.lengths), setup.lengths)
    after = 0 if setup.lineup.still else (setup.lengths - played) * (world + 0.5)
    game = played * pull + after + (0.25 + 0.5 * spec.decides) * setup.recorded.counts + 4
    game += arms * (1 + drawing * len(setup.lineup.epochs))
    per_run = 1e-9 * game * setup.padded_runs / setup.runs
    return Costs(per_run, row_seconds(setup), 1e-9 * float((game * lanes).max()), bool(stops.any()))
