"""The yardstick of the headline figures: one general scalar numba loop, as a good engineer would first write it.

Its policy and its kind of arm are arguments, so that one compiled function plays all five workloads.
"""

from itertools import product
from typing import Any, NamedTuple

import numba
import numpy as np

from benchmarks.measure import seconds_of


class Games(NamedTuple):
    means: np.ndarray
    runs: int
    steps: int
    gaussian: bool = False  # with means drawn anew in each run; otherwise Bernoulli
    epsilon: float = 0.0
    c: float = 0.0
    thompson: bool = False
    initial: float = 0.0


@numba.njit(nogil=True)
def play(
    means: Any,
    runs: int,
    steps: int,
    gaussian: bool,
    epsilon: float,
    c: float,
    thompson: bool,
    initial: float,
    rng: Any,
) -> Any:
    """Per step, the number of optimal pulls and the sum of the rewards."""
    hits, earned = np.zeros(steps), np.zeros(steps)
    size = len(means)
    for _ in range(runs):
        truth = rng.standard_normal(size) if gaussian else means
        best = np.argmax(truth)
        estimates, counts = np.full(size, initial), np.zeros(size)
        for step in range(steps):
            if epsilon > 0 and rng.random() < epsilon:
                pulled = int(size * rng.random())
            else:
                pulled, highest, tied = 0, -np.inf, 0
                log_step = np.log(1.0 + step) if c > 0 else 0.0
                for arm in range(size):
                    value = estimates[arm]
                    if thompson:
                        value = rng.beta(1 + value * counts[arm], 1 + (1 - value) * counts[arm])
                    elif c > 0:
                        value = value + c * np.sqrt(log_step / counts[arm]) if counts[arm] > 0 else np.inf
                    if value > highest:
                        pulled, highest, tied = arm, value, 1
                    elif value == highest:
                        tied += 1
                        if tied * rng.random() < 1:
                            pulled = arm
            reward = truth[pulled] + rng.standard_normal() if gaussian else 1.0 * (rng.random() < truth[pulled])
            counts[pulled] += 1
            estimates[pulled] += (reward - estimates[pulled]) / counts[pulled]
            hits[step] += pulled == best
            earned[step] += reward
    return hits, earned


def _pairs(runs: int, steps: int, epsilon: float) -> list[Games]:
    sample = product([(0.1, 0.3), (0.4, 0.5), (0.2, 0.9), (0.7, 0.8)], [0.1, 0.5, 1.0])
    return [Games(np.array(pair), runs, steps, epsilon=epsilon, initial=guess) for pair, guess in sample]


PAIRS_GREEDY = _pairs(10_000, 200, 0.0)
PAIRS_EPSILON = _pairs(500, 4000, 0.1)
TESTBED_EPSILON = [Games(np.zeros(10), 10_000, 1000, gaussian=True, epsilon=0.1)]
TESTBED_UCB = [Games(np.zeros(10), 5000, 1000, gaussian=True, c=2.0)]
THOMPSON = [Games(np.linspace(0.05, 0.95, 10), 500, 1000, thompson=True)]


def rate(workload: list[Games]) -> float:
    """Pulls per second on one thread, in the fastest of three passes (the first one compiles)."""
    rng = np.random.default_rng(0)
    seconds = min(seconds_of(lambda: [play(*games, rng) for games in workload]) for _ in range(3))
    return sum(games.runs * games.steps for games in workload) / seconds
