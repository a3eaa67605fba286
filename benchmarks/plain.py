"""The yardstick of the width table: a scalar numba loop compiled for one policy, family and world.

Each option is a compile-time constant, so a case gets the loop that one would write for it alone. It does the
kernel's job: four metrics with their errors at the recorded steps, the arms' shares, `identified`, and the percentiles
of regret.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from benchmarks import plain_choices
from benchmarks.plain_choices import CHOICES, any_of, inline, kl_bound

EPSILON, TEMPERATURE, STEP_SIZE, GAMMA, PULLS = 0.1, 0.1, 0.1, 0.1, 2
DRIFT, TURNOVER, BATCH, DELAY, WINDOW, DISCOUNT = 0.01, 0.01, 50, 20, 200, 0.99


@inline
def _discrete(rng: Any, level: float) -> float:
    draw = rng.random()
    return 0.0 if draw < 0.5 else level if draw < 0.8 else 5 * level


@inline
def _best_sample_mean(rng: Any, counts: Any, totals: Any, leaders: Any) -> int:
    highest, tied = -np.inf, 0
    for arm in range(len(counts)):
        mean = totals[arm] / counts[arm]  # NaN for an untried arm, which then loses
        if mean >= highest:
            tied = tied + 1 if mean == highest else 1
            highest, leaders[tied - 1] = mean, arm
    return any_of(rng, leaders, tied)


# An arm is one number, its level, to which its mean is proportional.
REWARDS = {
    "bernoulli": lambda rng, level: 1.0 * (rng.random() < level),
    "binomial": lambda rng, level: 1.0 * rng.binomial(50, level),
    "gaussian": lambda rng, level: level + rng.standard_normal(),
    "testbed": lambda rng, level: level + rng.standard_normal(),
    "exponential": lambda rng, level: rng.exponential(level),
    "gamma": lambda rng, level: rng.gamma(2.0, level),
    "lognormal": lambda rng, level: level * np.exp(0.5 * rng.standard_normal()),
    "poisson": lambda rng, level: 1.0 * rng.poisson(20 * level),
    "beta": lambda rng, level: rng.beta(4 * level, 4 - 4 * level),
    "uniform": lambda rng, level: 2 * level * rng.random(),
    "discrete": _discrete.py_func,
    "constant": lambda rng, level: level,
}
MEAN_PER_LEVEL = {"binomial": 50, "gamma": 2, "lognormal": np.exp(0.125), "poisson": 20, "discrete": 1.3}

# `clock` is ln t. `v` is the mean of the squared rewards, or for MOSS the score, which changes only with its arm.
SCORES = {
    "ucb": lambda rng, q, n, v, clock: q + np.sqrt(2 * clock / n),
    "index": lambda rng, q, n, v, clock: q + np.sqrt(2 * clock / n),
    "thompson": lambda rng, q, n, v, clock: rng.beta(1 + q * n, 1 + (1 - q) * n),
    "gaussian_thompson": lambda rng, q, n, v, clock: q * n / (n + 1) + rng.standard_normal() / np.sqrt(n + 1),
    "kl_ucb": lambda rng, q, n, v, clock: kl_bound(q, clock / n),
    "ucb_tuned": lambda rng, q, n, v, clock: q + np.sqrt(clock / n * min(0.25, v - q * q + np.sqrt(2 * clock / n))),
    "ucb_v": lambda rng, q, n, v, clock: q + np.sqrt(2 * q * (1 - q) * clock / n) + 3 * clock / n,
    "moss": lambda rng, q, n, v, clock: v,
}


class Results(NamedTuple):
    """Each has a first axis for the cell."""

    means: np.ndarray  # by recorded step and metric, like `errors`
    errors: np.ndarray
    shares: np.ndarray
    identified: np.ndarray
    percentiles: np.ndarray


def simulate(policy: str, family: str, world: str, levels: np.ndarray, runs: int, recorded: np.ndarray) -> Results:
    """`levels` has a row of arms for each cell."""
    cells, rng = len(levels), np.random.default_rng(0)
    sums, squares = np.zeros((2, cells, len(recorded), 4))
    pulls, identified, regrets = np.zeros(levels.shape), np.zeros(cells), np.empty((cells, runs))
    table = plain_choices.table(policy, int(recorded[-1]))
    _loop(policy, family, world)(table, levels, recorded, rng, sums, squares, pulls, identified, regrets)
    errors = np.sqrt(np.maximum(squares - sums * sums / runs, 0) / (runs * max(1, runs - 1)))
    percentiles = np.percentile(regrets, [5, 50, 95, 99], axis=1, method="lower").T
    return Results(sums / runs, errors, pulls / (runs * recorded[-1]), identified / runs, percentiles)


@cache
def _loop(policy: str, family: str, world: str) -> Any:
    pay, mean_per_level = inline(REWARDS[family]), float(MEAN_PER_LEVEL.get(family, 1))
    score = inline(SCORES.get(policy, lambda rng, q, n, v, clock: q))
    chooses, choose = policy in CHOICES, CHOICES.get(policy, CHOICES["imed"])
    drawn = family == "testbed"
    uniform, explores, commits = policy == "uniform", policy == "epsilon_greedy", policy == "explore_then_commit"
    softmax, gradient, exp3, moss, tuned = (policy == n for n in ("softmax", "gradient", "exp3", "moss", "ucb_tuned"))
    weighted, untried_first = (
        softmax or gradient or exp3,
        policy in ("ucb", "index", "kl_ucb", "ucb_tuned", "moss", "ucb_v"),
    )
    drift, changes, turnover = world == "drift", world == "changes", world == "turnover"
    window, discount, step_size = world == "window", world == "discount", world == "step_size"
    batch, delay = BATCH if world == "batch" else 1, DELAY if world == "delay" else 0
    late = batch > 1 or delay > 0
    partial = late or window or discount  # the agent's counts and sums then differ from those of the game
    needs_q = not (uniform or commits or gradient or exp3)

    @numba.njit(nogil=True, error_model="numpy")
    def play(
        table: Any,
        levels: Any,
        recorded: Any,
        rng: Any,
        sums: Any,
        squares: Any,
        pulls: Any,
        identified: Any,
        regrets: Any,
    ) -> None:
        (cells, size), runs, steps = levels.shape, regrets.shape[1], recorded[-1]
        truth, q, v, weights = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
        counts, totals, n, known = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
        leaders, past_arms, past_rewards = np.zeros(size, np.int64), np.zeros(256, np.int64), np.zeros(256)
        memory, reward = np.zeros((6, size + 4)), 0.0
        for game in range(cells * runs):
            cell, run = divmod(game, runs)
            best = -np.inf
            for arm in range(size):
                truth[arm] = rng.standard_normal() if drawn else levels[cell, arm]
                best = max(best, truth[arm])
                counts[arm], totals[arm], q[arm], v[arm], weights[arm] = 0.0, 0.0, 0.0, 0.0, 1.0
                if partial:
                    n[arm], known[arm] = 0.0, 0.0
            regret, earned, mass, total, row, learnt, pulled = 0.0, 0.0, 0.0, 1.0 * size, 0, 0, 0
            for t in range(1, steps + 1):
                if changes and t == steps // 2:
                    for arm in range(size):
                        truth[arm] = levels[cell, size - 1 - arm]

                if chooses:
                    pulled = choose(rng, t, steps, q, counts, totals, pulled, reward, memory, leaders, table)
                elif uniform or (explores and rng.random() < EPSILON) or (exp3 and rng.random() < GAMMA):
                    pulled = int(size * rng.random())
                elif weighted:
                    left, pulled = total * rng.random() - weights[0], 0
                    while left >= 0 and pulled < size - 1:
                        pulled += 1
                        left -= weights[pulled]
                elif commits and t <= PULLS * size:
                    pulled = (t - 1) % size
                elif not commits or t == PULLS * size + 1:
                    clock = 0.0
                    if untried_first and not moss:
                        clock = np.log(1 + mass if discount else min(t, WINDOW) if window else t)
                    highest, tied = -np.inf, 0
                    for arm in range(size):
                        seen, mean = n[arm] if partial else counts[arm], totals[arm] if commits else q[arm]
                        value = np.inf if untried_first and seen == 0 else score(rng, mean, seen, v[arm], clock)
                        if value >= highest:
                            tied = tied + 1 if value == highest else 1
                            highest, leaders[tied - 1] = value, arm
                    pulled = any_of(rng, leaders, tied)

                reward = pay(rng, truth[pulled])
                earned += reward
                regret += best - truth[pulled]
                counts[pulled] += 1
                totals[pulled] += reward
                if t == recorded[row]:
                    metrics = 1.0 * (truth[pulled] == best), reward, earned / t, regret * mean_per_level
                    for metric, amount in enumerate(metrics):
                        sums[cell, row, metric] += amount
                        squares[cell, row, metric] += amount * amount
                    row += 1

                if late or window:
                    past_arms[t & 255], past_rewards[t & 255] = pulled, reward
                if discount:
                    mass = DISCOUNT * mass + 1
                    for arm in range(size):
                        n[arm] *= DISCOUNT
                        known[arm] *= DISCOUNT
                if window and t > WINDOW:
                    old = past_arms[(t - WINDOW) & 255]
                    n[old] -= 1
                    known[old] -= past_rewards[(t - WINDOW) & 255]
                    q[old] = known[old] / n[old]
                if late:
                    while t % batch == 0 and learnt < t - delay:
                        learnt += 1
                        old = past_arms[learnt & 255]
                        n[old] += 1
                        known[old] += past_rewards[learnt & 255]
                        q[old] = known[old] / n[old]
                elif partial:
                    n[pulled] += 1
                    known[pulled] += reward
                    q[pulled] = known[pulled] / n[pulled]
                elif step_size:
                    q[pulled] += STEP_SIZE * (reward - q[pulled])
                elif needs_q:
                    q[pulled] = totals[pulled] / counts[pulled]
                if tuned:
                    v[pulled] += (reward * reward - v[pulled]) / counts[pulled]
                elif moss:
                    doubt = max(0.0, np.log(steps / (size * counts[pulled])))
                    v[pulled] = q[pulled] + np.sqrt(doubt / counts[pulled])
                elif softmax:
                    total -= weights[pulled]
                    weights[pulled] = np.exp(q[pulled] / TEMPERATURE)
                    total += weights[pulled]
                elif exp3 and reward > 0:
                    chance = (1 - GAMMA) * weights[pulled] / total + GAMMA / size
                    total -= weights[pulled]
                    weights[pulled] *= np.exp(GAMMA * reward / (chance * size))
                    total += weights[pulled]
                elif gradient:  # v holds the preferences
                    push = STEP_SIZE * (reward - earned / t)
                    v[pulled] += push
                    per_weight, total = push / total, 0.0
                    for arm in range(size):
                        v[arm] -= per_weight * weights[arm]
                        weights[arm] = np.exp(v[arm])
                        total += weights[arm]

                if drift and t < steps:
                    best = -np.inf
                    for arm in range(size):
                        truth[arm] += DRIFT * rng.standard_normal()
                        best = max(best, truth[arm])
                if turnover and t < steps and rng.random() < TURNOVER:
                    new = int(size * rng.random())
                    pulls[cell, new] += counts[new]
                    truth[new], q[new], counts[new], totals[new] = rng.standard_normal(), 0.0, 0.0, 0.0
                    best = truth.max()

            for arm in range(size):
                pulls[cell, arm] += counts[arm]
            identified[cell] += truth[_best_sample_mean(rng, counts, totals, leaders)] == best
            regrets[cell, run] = regret * mean_per_level

    return play
