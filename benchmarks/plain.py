"""The yardstick of the width table: a scalar numba loop compiled for one policy, family and world.

Each option is a compile-time constant, so a case gets the loop that one would write for it alone. It does the
kernel's job: four metrics with their squares at the recorded steps, the arms' shares, and each run's regret.
"""

from functools import cache
from typing import Any

import numba
import numpy as np

EPSILON, TEMPERATURE, STEP_SIZE, GAMMA, PULLS = 0.1, 0.1, 0.1, 0.1, 2
DRIFT, TURNOVER, BATCH, DELAY, WINDOW, DISCOUNT = 0.01, 0.01, 50, 20, 200, 0.99

inline = numba.njit(inline="always", error_model="numpy")


@inline
def _discrete(rng: Any, level: float) -> float:
    draw = rng.random()
    return 0.0 if draw < 0.5 else level if draw < 0.8 else 5 * level


@inline
def _kl_bound(q: float, allowance: float) -> float:
    q = min(max(q, 1e-12), 1 - 1e-12)
    low, high = q, 1.0
    for _ in range(16):
        middle = (low + high) / 2
        if q * np.log(q / middle) + (1 - q) * np.log((1 - q) / (1 - middle)) > allowance:
            high = middle
        else:
            low = middle
    return low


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

# `clock` is ln t, or steps / K for MOSS; `v` is the mean of the squared rewards.
SCORES = {
    "ucb": lambda rng, q, n, v, clock: q + np.sqrt(2 * clock / n),
    "index": lambda rng, q, n, v, clock: q + np.sqrt(2 * clock / n),
    "thompson": lambda rng, q, n, v, clock: rng.beta(1 + q * n, 1 + (1 - q) * n),
    "gaussian_thompson": lambda rng, q, n, v, clock: q * n / (n + 1) + rng.standard_normal() / np.sqrt(n + 1),
    "kl_ucb": lambda rng, q, n, v, clock: _kl_bound(q, clock / n),
    "ucb_tuned": lambda rng, q, n, v, clock: q + np.sqrt(clock / n * min(0.25, v - q * q + np.sqrt(2 * clock / n))),
    "moss": lambda rng, q, n, v, clock: q + np.sqrt(max(0.0, np.log(clock / n)) / n),
}


@cache
def loop(policy: str, family: str, world: str) -> Any:
    pay = inline(REWARDS[family])
    score = inline(SCORES.get(policy, lambda rng, q, n, v, clock: q))
    drawn = family == "testbed"
    uniform, explores, commits = policy == "uniform", policy == "epsilon_greedy", policy == "explore_then_commit"
    softmax, gradient, exp3, moss, tuned = (policy == n for n in ("softmax", "gradient", "exp3", "moss", "ucb_tuned"))
    weighted, untried_first = softmax or gradient or exp3, policy in ("ucb", "index", "kl_ucb", "ucb_tuned", "moss")
    drift, changes, turnover = world == "drift", world == "changes", world == "turnover"
    window, discount, step_size = world == "window", world == "discount", world == "step_size"
    batch, delay = BATCH if world == "batch" else 1, DELAY if world == "delay" else 0
    late = batch > 1 or delay > 0
    logged = late or window

    @numba.njit(nogil=True, error_model="numpy")
    def play(levels: Any, runs: int, steps: int, recorded: Any, rng: Any) -> Any:
        size = len(levels)
        sums, squares = np.zeros((len(recorded), 4)), np.zeros((len(recorded), 4))
        shares, regrets = np.zeros(size), np.zeros(runs)
        q, n, v, weights, truth = np.empty(size), np.empty(size), np.empty(size), np.empty(size), np.empty(size)
        past_arms, past_rewards = np.zeros(256, np.int64), np.zeros(256)
        for run in range(runs):
            for arm in range(size):
                q[arm], n[arm], v[arm], weights[arm] = 0.0, 0.0, 0.0, 1.0
                truth[arm] = rng.standard_normal() if drawn else levels[arm]
            best, regret, earned, mass, row, learnt, pulled = truth.max(), 0.0, 0.0, 0.0, 0, 0, 0
            total = 1.0 * size
            for t in range(1, steps + 1):
                if changes and t == steps // 2:
                    truth[:] = levels[::-1]

                if uniform or (explores and rng.random() < EPSILON) or (exp3 and rng.random() < GAMMA):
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
                    if moss:
                        clock = steps / size
                    elif untried_first:
                        clock = np.log(1 + mass if discount else min(t, WINDOW) if window else t)
                    highest, tied = -np.inf, 0
                    for arm in range(size):
                        value = np.inf if untried_first and n[arm] == 0 else score(rng, q[arm], n[arm], v[arm], clock)
                        if value > highest:
                            pulled, highest, tied = arm, value, 1
                        elif value == highest:
                            tied += 1
                            if tied * rng.random() < 1:
                                pulled = arm

                reward = pay(rng, truth[pulled])
                earned += reward
                regret += best - truth[pulled]
                shares[pulled] += 1
                if t == recorded[row]:
                    for metric, seen in enumerate((1.0 * (truth[pulled] == best), reward, earned / t, regret)):
                        sums[row, metric] += seen
                        squares[row, metric] += seen * seen
                    row += 1

                if logged:
                    past_arms[t & 255], past_rewards[t & 255] = pulled, reward
                if discount:
                    mass = DISCOUNT * mass + 1
                    for arm in range(size):
                        n[arm] *= DISCOUNT
                if window and t > WINDOW:
                    old = past_arms[(t - WINDOW) & 255]
                    n[old] -= 1
                    q[old] = q[old] + (q[old] - past_rewards[(t - WINDOW) & 255]) / n[old] if n[old] else 0.0
                if late:
                    while t % batch == 0 and learnt < t - delay:
                        learnt += 1
                        old = past_arms[learnt & 255]
                        n[old] += 1
                        q[old] += (past_rewards[learnt & 255] - q[old]) / n[old]
                else:
                    n[pulled] += 1
                    q[pulled] += (reward - q[pulled]) * STEP_SIZE if step_size else (reward - q[pulled]) / n[pulled]
                if tuned:
                    v[pulled] += (reward * reward - v[pulled]) / n[pulled]
                elif softmax:
                    total -= weights[pulled]
                    weights[pulled] = np.exp(q[pulled] / TEMPERATURE)
                    total += weights[pulled]
                elif exp3:
                    chance = (1 - GAMMA) * weights[pulled] / total + GAMMA / size
                    total -= weights[pulled]
                    weights[pulled] *= np.exp(GAMMA * reward / (chance * size))
                    total += weights[pulled]
                elif gradient:  # v holds the preferences
                    push, new_total = STEP_SIZE * (reward - earned / t), 0.0
                    for arm in range(size):
                        v[arm] += push * ((arm == pulled) - weights[arm] / total)
                        weights[arm] = np.exp(v[arm])
                        new_total += weights[arm]
                    total = new_total

                if drift:
                    best = -np.inf
                    for arm in range(size):
                        truth[arm] += DRIFT * rng.standard_normal()
                        best = max(best, truth[arm])
                if turnover and rng.random() < TURNOVER:
                    new = int(size * rng.random())
                    truth[new], q[new], n[new] = rng.standard_normal(), 0.0, 0.0
                    best = truth.max()
            regrets[run] = regret
        return sums, squares, shares, regrets

    return play
