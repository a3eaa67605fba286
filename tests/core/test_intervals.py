"""The rule for 95% intervals covers the truth, by enumeration where outcomes are few and by sampling elsewhere."""

import numpy as np
import pytest
from scipy import stats

from banditgrid.core.results.intervals import RunRange, interval

SHARE, FROM_ZERO = RunRange(0, 1, pulls=1), RunRange(0)
RARE = np.geomspace(1e-4, 0.5, 150)

few_runs = pytest.mark.parametrize("runs", [5, 16, 64, 200, 2000])


def of_counts(values, counts, within):
    """The intervals of samples in which each of `values` came so often."""
    runs = counts.sum(axis=1)
    mean = counts @ values / runs
    variance = (counts * (np.array(values) - mean[:, None]) ** 2).sum(axis=1) / (runs - 1)
    return interval(mean, np.sqrt(variance / runs), runs, within)


def misses(truth, low, high):
    return (truth < low) | (truth > high)


@few_runs
@pytest.mark.parametrize(
    ("values", "within"),
    [
        ([0, 1], SHARE),
        ([1, 0], SHARE),
        ([0, 0.01], RunRange(0, 1, pulls=100)),
        ([0, 1000], FROM_ZERO),
        ([0, -1000], RunRange(skewed=False)),
        ([1, 1000], RunRange(1, 1000)),
    ],
)
def test_one_rare_outcome_is_covered_at_every_chance(runs, values, within):
    events = np.arange(runs + 1)
    low, high = of_counts(values, np.stack([runs - events, events], axis=1), within)
    truth = values[0] + RARE[:, None] * (values[1] - values[0])
    assert (stats.binom.pmf(events, runs, RARE[:, None]) * misses(truth, low, high)).sum(axis=1).max() < 0.07
    assert np.nanmin(low) >= within.low and np.nanmax(high) <= within.high
    assert not (low == high).any()


@pytest.mark.parametrize("runs", [16, 64, 200])
@pytest.mark.parametrize(
    ("values", "within"),
    [([0, 1, -1], SHARE.of_differences), ([0, 1, 100], RunRange(0, 100, pulls=1))],
    ids=["paired", "jackpot"],
)
def test_two_rare_outcomes_are_covered_at_every_chance(runs, values, within):
    counts = np.array([(runs - a - b, a, b) for a in range(runs + 1) for b in range(min(runs - a, 60) + 1)])
    low, high = of_counts(values, counts, within)
    for first in (0.001, 0.004, 0.02, 0.1, 0.5):
        for second in (0.0001, 0.002, 0.01, 0.024, 0.1):
            chances = np.array([1 - first - second, first, second])
            assert stats.multinomial.pmf(counts, runs, chances) @ misses(chances @ values, low, high) < 0.07


@pytest.mark.parametrize("runs", [16, 64, 200])
@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda random, size: random.exponential(size=size), 1),
        (lambda random, size: random.lognormal(size=size), np.exp(0.5)),
        (lambda random, size: random.lognormal(4, 1, size) * (random.random(size) < 0.03), 0.03 * np.exp(4.5)),
    ],
    ids=["exponential", "lognormal", "revenue"],
)
def test_long_tails_are_covered(runs, draw, truth):
    samples = draw(np.random.default_rng(1), (4000, runs))
    low, high = interval(samples.mean(axis=1), stats.sem(samples, axis=1), runs, FROM_ZERO)
    assert misses(truth, low, high).sum() < 0.1 * np.isfinite(low).sum()


@few_runs
def test_what_no_run_showed_gets_wilson_s_interval(runs):
    low, high = interval(np.array([0.0, 1.0]), np.zeros(2), runs, SHARE)
    wilson = stats.binomtest(0, runs).proportion_ci(method="wilson").high
    assert [*low, *high] == pytest.approx([0, 1 - wilson, wilson, 1])


@few_runs
def test_a_mean_without_skew_gets_student_s_interval(runs):
    reach = stats.t.ppf(0.975, runs - 1) / runs**0.5
    low, high = interval(np.array(1e9), np.array(runs**-0.5), runs, RunRange(skewed=False))
    assert (1e9 - low, high - 1e9) == pytest.approx((reach, reach), 1e-3)


def test_many_runs_pay_little_for_the_allowance():
    low, high = interval(np.array(3000.0), np.array(0.3), 2000, FROM_ZERO)
    assert 1.96 * 0.6 < high - low < 1.1 * 1.96 * 0.6


@pytest.mark.parametrize(("se", "runs", "within"), [(np.nan, 1, SHARE), (0, 200, FROM_ZERO), (1e-17, 200, RunRange())])
def test_too_few_runs_give_null(se, runs, within):
    assert np.isnan(interval(np.array(0.5), np.array(se), runs, within)).all()
