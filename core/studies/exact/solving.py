"""Solving cells: one recursion for each setting of an agent, whatever the arms' probabilities."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from banditgrid.core.drivers.control import Control
from banditgrid.core.drivers.device import Device
from banditgrid.core.errors import SimulationError
from banditgrid.core.lanes.compiler import compiled
from banditgrid.core.planning.setup import Setup
from banditgrid.core.results.accumulators import Accumulator, Moments, Sums
from banditgrid.core.results.outcomes import Outcome
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.statistics import at_last_step
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.spec.formulas.functions import ON_ARRAYS
from banditgrid.core.studies.exact.rule import Rule, rule_of
from banditgrid.core.studies.exact.states import advance, evaluate


def solve(setup: Setup, outcomes: Sequence[Outcome], groups: Ints, own: Ints, work: Floats, device: Device) -> Partial:
    """As the statistics of one run that takes every outcome's expected value."""
    cells, baselines = setup.with_baselines(own)
    left, right = _probabilities(setup, cells)
    order = np.lexsort((left, groups[cells]))
    batches = np.split(order, np.flatnonzero(np.diff(groups[cells[order]])) + 1)
    if len(batches) < device.threads:  # each part repeats the recursion, but the sums are the larger work
        parts = (np.array_split(batch, min(device.threads, 1 + len(batch) // 100)) for batch in batches)
        batches = [part for some in parts for part in some]
    rules = {agent: rule_of(setup.variants.blanks, agent) for agent in set(setup.grid.agent_of(cells).tolist())}

    def solved(batch: Ints) -> Floats:
        rule = rules[int(setup.grid.agent_of(cells[batch[:1]])[0])]
        own_work = float(work[cells[batch[batch < len(own)]]].sum())
        return _second_arm(setup, rule, cells[batch], left[batch], right[batch], own_work, device.control)

    chance, pulled = np.concatenate(list(device.map(solved, batches)), axis=1)[:, order.argsort()]
    left, right, steps = left[:, None], right[:, None], setup.recorded.of_cells(cells)
    second_is_best = setup.spec.bandit.sign * (right - left) > 0
    expected = {
        "optimal": np.where(left == right, 1, np.where(second_is_best, chance, 1 - chance)),
        "reward": left + (right - left) * chance,
        "average_reward": left * steps + (right - left) * pulled,
        "regret": abs(right - left) * np.where(second_is_best, steps - pulled, pulled),
        "share": np.stack([steps[:, -1] - pulled[:, -1], pulled[:, -1]], axis=1),
    }
    if setup.spec.recording.shares:
        expected["recent share"] = np.stack([steps - pulled, pulled], axis=2).reshape(len(cells), -1)
    if setup.spec.recording.average:
        hits = np.where(left == right, steps, np.where(second_is_best, pulled, steps - pulled))
        for name, total in ("optimal", hits), ("reward", expected["average_reward"]):
            expected[name] = np.clip(np.diff(total, prepend=0) / np.diff(steps, prepend=0).clip(1), 0, 1)
    found: dict[str, Accumulator] = {}
    for outcome in outcomes:
        values = expected[outcome.name][: len(own)]
        found[outcome.name] = Sums(values) if outcome.reducer == "sum" else _certain(values)
        if setup.spec.compare and outcome.is_metric:
            final = at_last_step(expected[outcome.name], steps)
            found[outcome.difference] = _certain(final[: len(own)] - final[baselines])
    return Partial(0, 1, np.ones(len(own), np.int64), found)


def _certain(values: Floats) -> Moments:
    return Moments(values, *np.zeros((2, *values.shape)))


def _probabilities(setup: Setup, cells: Ints) -> Floats:
    """[arm, cell]. An entry's count may be an axis, as long as there are two arms in all."""
    lookup, found, made = setup.grid.lookup(cells), np.empty((2, len(cells))), np.zeros(len(cells))
    for entry in setup.lineup.entries:
        for repeat in (1, 2):
            for template in entry.templates:
                present = np.asarray(lookup(entry.count) >= repeat)
                p, *chance = map(lookup, cast(Iterable[float | str], template.parameters().values()))
                p = ON_ARRAYS.rounded(p * chance[0]) if chance else p
                found = np.where(present & (made == [[0], [1]]), p, found)
                made += present
    return found


def _second_arm(
    setup: Setup, rule: Rule, cells: Ints, left: Floats, right: Floats, work: float, control: Control
) -> Floats:
    """[2, cell, point]: the chance that the step pulls the second arm, and the expected number of its pulls so far."""
    recorded, last, numbers = setup.recorded.of(cells[0]), int(setup.lengths[cells[0]]), rule.state.numbers
    filled = numbers.filled()
    given, state = filled.shared, np.zeros(rule.state.bytes["state"], np.uint8)
    [given[filled.places]], _held = filled.varying(setup.variants.blanks.lookup(cells[:1]), 1)
    (left_powers, lefts), (right_powers, rights) = (_powers(p, last, setup.spec.bandit.sign) for p in (left, right))
    layer, second, following = np.empty((3, (last + 1) * (last + 2) * (last + 3) // 6))
    layer[0] = 1
    code = compiled(rule.source)
    routine = code.address("chances")
    found, point = np.zeros((setup.recorded.most, 2, len(cells))), 0
    for step in range(1, last + 1):
        control.check()
        if not advance(routine, given, numbers.tables_start, state, step, layer, second, following):
            states = step * (step + 1) * (step + 2) // 6
            failed = np.flatnonzero(~(second[:states] >= 0))[0]
            cause = round(np.nan_to_num(-second[failed] / layer[failed]))
            raise SimulationError(setup.variants.blanks.about(cells[0], f"{rule.failures[cause]} at step {step}"))
        if step == recorded[point]:
            chance, pulled = found[point]
            evaluate(step, layer, second, left_powers, right_powers, lefts, rights, chance, pulled)
            chance.clip(0, 1, out=chance)
            np.minimum(pulled + chance, step, out=pulled)
            point += 1
        layer, following = following, layer
        control.counter()[0] += work * (step**4 - (step - 1) ** 4) / last**4
    found[point:] = found[point - 1]  # like the steps of a shorter game
    return found.transpose(1, 2, 0)


def _powers(probabilities: Floats, steps: int, sign: int) -> tuple[Floats, Ints]:
    """Of the chances of a win and of a loss. To an agent that wants the lowest rewards, a 0 is a win."""
    values, places = np.unique(probabilities, return_inverse=True)
    return np.stack([values, 1 - values][::sign], axis=1)[:, :, None] ** np.arange(steps), places
