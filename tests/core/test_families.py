"""Each family's sampler and true mean against SciPy, as a reward and as a drawn parameter."""

import numpy as np
import pytest
from scipy import stats

from banditgrid.core.spec.family import families
from tests.core.support import GREEDY, SIGMAS, STANDARD, assert_near, coins, games, last, spec

LAWS = {
    "bernoulli": stats.bernoulli,
    "binomial": stats.binom,
    "gaussian": lambda mean, std: stats.norm(mean, std),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "poisson": lambda rate: stats.poisson(rate),
    "beta": stats.beta,
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "discrete": lambda values, weights: stats.rv_discrete(values=(values, np.divide(weights, sum(weights)))),
    "constant": lambda value: stats.rv_discrete(values=([value], [1])),
}
PARAMETERS = {
    "bernoulli": [{"p": p} for p in (0.3, 1e-4, 0.9999)],
    "binomial": [
        {"n": n, "p": p} for n, p in [(1, 0.5), (12, 0.3), (40, 0.26), (200, 0.97), (10**5, 0.5), (10**5, 2e-5)]
    ],
    "gaussian": [{"mean": -3, "std": 2}, {"mean": 1e7, "std": 0.01}],
    "exponential": [{"rate": rate} for rate in (0.7, 1e-9, 1e9)],
    "gamma": [{"shape": shape, "scale": 3} for shape in (0.01, 0.5, 1, 2.5, 1e6)],
    "lognormal": [{"mu": 1, "sigma": 0.5}, {"mu": -20, "sigma": 1}],
    "poisson": [{"rate": rate} for rate in (0.001, 2, 9.9, 10.1, 60, 1e6)],
    "beta": [{"a": a, "b": b} for a, b in [(2, 5), (0.5, 0.5), (1, 1), (0.01, 0.02), (0.1, 300), (1e5, 2e5)]],
    "uniform": [{"low": -2, "high": 5}, {"low": 1e6, "high": 1e6 + 1}],
    "discrete": [{"values": [5, -1, 0.25, 2, 100], "weights": [1, 3, 0, 6, 0.01]}],
    "constant": [{"value": -1.5}],
}
LEVELS = np.r_[1e-5, 1e-4, 1e-3, 0.01, np.arange(0.05, 1, 0.05), 0.99, 0.999, 0.9999, 0.99999]

every_law = pytest.mark.parametrize(
    ("family", "parameters"),
    [(family, parameters) for family in families() for parameters in PARAMETERS[family]],
    ids=str,
)


def assert_follows(samples, law):
    """As many samples lie below each of the law's quantiles as should, far into both tails."""
    edges, (low, high) = law.ppf(LEVELS), law.support()
    if not hasattr(law.dist if hasattr(law, "dist") else law, "pmf"):
        edges = edges[(edges > low + 1e-30) & (edges < high - 1e-5)]  # nearer to a bound, rounding decides
    below, chances = np.searchsorted(np.sort(samples), edges, side="right"), np.minimum(law.cdf(edges), 1)
    surprise = np.minimum(
        stats.binom.cdf(below, len(samples), chances), stats.binom.sf(below - 1, len(samples), chances)
    )
    assert surprise.min() > 1e-6, f"{below / len(samples)} lie below the quantiles of {chances}"
    assert low <= samples.min() <= samples.max() <= high


def assert_uncorrelated(first, second):
    if np.ptp(first) > 0:
        assert abs(stats.spearmanr(first, second).statistic) < 2 * SIGMAS / len(first) ** 0.5


@every_law
def test_rewards_follow_their_law(family, parameters):
    law = LAWS[family](**parameters)
    data = spec([{"family": family, **parameters, "count": 2}], runs=1, steps=150_000, record={"points": 1})
    played = games(data)
    assert_follows(played.rewards[0], law)
    assert_uncorrelated(played.rewards[0, :20_000], played.rewards[0, 1:20_001])
    assert played.true_means[0, 0, 0] == pytest.approx(law.mean(), rel=1e-6)


@every_law
def test_mean_and_spread_over_many_runs(family, parameters):
    law, runs = LAWS[family](**parameters), 2_000_000
    row = last(spec([{"family": family, **parameters, "count": 2}], runs=runs, steps=1))
    assert_near(row, "reward", law.mean(), slack=1e-7 * law.std())
    heavy_tailed = law.std() > 0 and law.stats(moments="k") > 100
    assert row.reward_se * runs**0.5 == pytest.approx(law.std(), rel=0.15 if heavy_tailed else 0.015)


@every_law
def test_drawn_parameters_follow_their_law(family, parameters):
    arms = [{"family": "constant", "value": {"family": family, **parameters}, "count": 1000}]
    drawn = games(spec(arms, runs=40, steps=1)).true_means[:, 0]
    assert_follows(drawn.ravel(), LAWS[family](**parameters))
    assert_uncorrelated(drawn[:-1].ravel(), drawn[1:].ravel())


def test_every_family_keeps_its_law_in_one_mixed_bandit():
    arms = [{"family": family, **PARAMETERS[family][0]} for family in families()]
    played = games(spec(arms, {"policy": "uniform"}, runs=1, steps=40_000))
    for arm, family in enumerate(families()):
        law = LAWS[family](**PARAMETERS[family][0])
        assert_follows(played.rewards[played.pulls == arm], law)
        assert_follows(played.payouts[0, :, arm], law)


def test_rewards_follow_the_parameters_drawn_for_their_run():
    """A Poisson count whose rate is gamma distributed is negative binomial."""
    arms = [{"family": "poisson", "rate": {"family": "gamma", "shape": 3, "scale": 4}, "count": 2}]
    row, law = last(spec(arms, runs=1_000_000, steps=1)), stats.nbinom(3, 1 / 5)
    assert_near(row, "reward", law.mean())
    assert row.reward_se * 1000 == pytest.approx(law.std(), rel=0.01)


def test_drawn_parameters_can_be_drawn_in_turn():
    arms = [STANDARD | {"mean": STANDARD | {"mean": STANDARD}, "count": 2}]
    assert last(spec(arms, runs=1_000_000, steps=1)).reward_se * 1000 == pytest.approx(3**0.5, rel=0.01)


@pytest.mark.parametrize("chance", [2e-8, 1 - 2e-8])
def test_probabilities_are_resolved_beyond_single_precision(chance):
    pulls = 4 * 10**9
    row = last(spec(coins(chance, chance), GREEDY, runs=pulls // 1000, steps=1000, record={"points": 1}))
    rare = pulls * min(row.average_reward, 1 - row.average_reward)
    assert abs(rare - 80) < SIGMAS * 80**0.5  # a 24-bit uniform would give 0 or 238
