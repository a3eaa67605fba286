"""Thompson sampling's first pull goes to each arm as often as its prior is the highest, by SciPy's integral."""

import numpy as np
import pytest
from scipy import integrate, stats

from tests.core.support import SIGMAS, coins, run, spec

RUNS = 2**21
PRIORS = {
    "often rejected": [(1, 1), (1, 3), (2, 5)],
    "below 1": [(0.5, 0.5), (0.02, 0.03), (1, 0.7)],
    "narrow": [(900, 1100), (460, 540), (1, 30)],
    "beyond 32 bits": [(3e7, 7e7), (3.001e5, 7e5), (2, 9)],
}


def chance_of_the_highest(priors, arm):
    """Over the arm's own quantiles. Shapes below 1 put much of the mass closer to 1 than a float can tell apart."""

    def others_below(level):
        (a, b), others = priors[arm], np.array(priors[:arm] + priors[arm + 1 :]).T
        low, high = stats.beta.ppf(level, a, b), stats.beta.isf(level, b, a)
        return np.prod(stats.beta.cdf(low, *others) if low < 0.5 else stats.beta.sf(high, *others[::-1]))

    return integrate.quad(others_below, 0, 1, epsabs=1e-6, limit=200)[0]


@pytest.mark.parametrize("name", PRIORS)
def test_the_highest_draw_has_its_true_chance(name):
    priors = PRIORS[name]
    agent = {"policy": "thompson", "a": [a for a, _ in priors], "b": [b for _, b in priors]}
    shares = run(spec(coins(0.5, 0.5, 0.5), agent, runs=RUNS, steps=1))["arms"].share
    expected = np.array([chance_of_the_highest(priors, arm) for arm in range(3)])
    assert (abs(shares - expected) <= SIGMAS * np.sqrt(expected * (1 - expected) / RUNS) + 2e-6).all()
