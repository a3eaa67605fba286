"""Solving cells: one recursion for each setting of an agent, whatever the arms' probabilities."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from banditgrid.core.drivers.control import Control
from banditgrid.core.errors import SimulationError
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.tables import METRICS
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.studies.exact.rule import Rule
from banditgrid.core.studies.exact.states import advance, evaluate


def solve(plan: Plan, own: Ints, threads: int, spread: Callable[..., Iterator[Any]], control: Control) -> Partial:
    """As the statistics of one run that takes every metric's expected value."""
    cells, baselines = plan.with_baselines(own)
    left, right = _probabilities(plan, cells)
    order = np.lexsort((left, plan.settings[cells]))
    batches = np.split(order, np.flatnonzero(np.diff(plan.settings[cells[order]])) + 1)
    if len(batches) < threads:  # each part repeats the recursion, but the sums are the larger work
        batches = [part for batch in batches for part in np.array_split(batch, min(threads, 1 + len(batch) // 100))]
    rules = {agent: Rule(plan.spec, agent) for agent in set(plan.grid.agent_of(cells).tolist())}

    def solved(batch: Ints) -> Floats:
        rule = rules[int(plan.grid.agent_of(cells[batch[:1]])[0])]
        return _second_arm(plan, rule, cells[batch], left[batch], right[batch], control)

    chance, pulled = np.concatenate(list(spread(solved, batches)), axis=1)[:, order.argsort()]
    left, right, steps = left[:, None], right[:, None], plan.steps
    values = {
        "optimal": np.where(left == right, 1, np.where(right > left, chance, 1 - chance)),
        "reward": left + (right - left) * chance,
        "average_reward": left * steps + (right - left) * pulled,
        "regret": abs(right - left) * np.where(right > left, steps - pulled, pulled),
    }
    expected = np.stack([values[metric] for metric in METRICS], axis=-1)
    found = Partial.empty(range(1), len(own), expected[0].size, len(METRICS) * bool(plan.spec.compare), 2)
    found.runs += 1
    found.moments[:, 0] = expected[: len(own)].reshape(len(own), -1)
    found.pulls[:] = np.stack([steps[-1] - pulled[: len(own), -1], pulled[: len(own), -1]], axis=1)
    if plan.spec.compare:
        found.differences[:, 0] = expected[: len(own), -1] - expected[baselines, -1]
    return found


def _probabilities(plan: Plan, cells: Ints) -> Floats:
    """[arm, cell]. An entry's count may be an axis, as long as there are two arms in all."""
    lookup, found, made = plan.grid.lookup(cells), np.empty((2, len(cells))), np.zeros(len(cells))
    for entry in plan.lineup.entries:
        for repeat in (1, 2):
            for template in entry.templates:
                present, p = np.asarray(lookup(entry.count) >= repeat), template.parameters()["p"]
                assert isinstance(p, int | float | str)
                found = np.where(present & (made == [[0], [1]]), lookup(p), found)
                made += present
    return found


def _second_arm(plan: Plan, rule: Rule, cells: Ints, left: Floats, right: Floats, control: Control) -> Floats:
    """[2, cell, point]: the chance that the step pulls the second arm, and the expected number of its pulls so far."""
    last, numbers = plan.spec.steps, rule.state.numbers
    given, state = numbers.shared(), np.zeros(rule.state.bytes["state"], np.uint8)
    given[numbers.places()] = numbers.varying(plan.grid.lookup(cells[:1]), 1)[0]
    (left_powers, lefts), (right_powers, rights) = _powers(left, last), _powers(right, last)
    layer, second, following = np.empty((3, (last + 1) * (last + 2) * (last + 3) // 6))
    layer[0] = 1
    found, point = np.zeros((len(plan.steps), 2, len(cells))), 0
    for step in range(1, last + 1):
        control.check()
        routine = rule.code.address("chances")
        if not advance(routine, given, numbers.tables_start, state, step, layer, second, following):
            raise SimulationError(rule.failure + plan.grid.place_of(cells[0]))
        if step == plan.steps[point]:
            chance, pulled = found[point]
            evaluate(step, layer, second, left_powers, right_powers, lefts, rights, chance, pulled)
            chance.clip(0, 1, out=chance)
            np.minimum(pulled + chance, step, out=pulled)
            point += 1
        layer, following = following, layer
        control.counter()[0] += len(cells)
    return found.transpose(1, 2, 0)


def _powers(probabilities: Floats, steps: int) -> tuple[Floats, Ints]:
    values, places = np.unique(probabilities, return_inverse=True)
    return np.stack([values, 1 - values], axis=1)[:, :, None] ** np.arange(steps), places
