"""Binomial counts against SciPy, shares against their definition, and bounds against rpact and SciPy."""

from functools import cache

import numpy as np
import pytest
from scipy import optimize, stats

from banditgrid.core.lanes.binomial import binomial_quantile
from banditgrid.core.lanes.values import F64, U32, of
from banditgrid.core.studies.trial.allocation.shares import Shares
from banditgrid.core.studies.trial.bounds import SPENDING, spending_bounds
from tests.core.trial.bench import FOUND, GIVEN, Bench


@cache
def binomials():
    return Bench(lambda _: FOUND.set_row(0, binomial_quantile(GIVEN.row(0).to(U32), GIVEN.row(1), GIVEN.row(2))))


@pytest.mark.parametrize("n", [0, 1, 7, 99, 101, 150, 1300, 50_000, 10**9])
@pytest.mark.parametrize("p", [0, 1e-8, 0.02, 0.3, 0.5, 0.75, 0.9995, 1])
def test_a_binomial_count_is_the_quantile_of_its_word(n, p):
    words = np.concatenate([np.random.default_rng(0).integers(2**32, size=2000), [0, 2**31 - 1, 2**31, 2**32 - 1]])
    tails = (words % 2**31 + 0.5) / 2**32
    luck = np.where(words >= 2**31, tails, 1 - tails)
    counts = binomials()(np.column_stack(np.broadcast_arrays(words, n, p)), 1)[:, 0]
    assert np.all((counts >= 0) & (counts <= n) & (counts % 1 == 0))
    assert np.all(stats.binom.cdf(counts - 1, n, p) - 1e-6 < luck)
    assert np.all(luck < stats.binom.cdf(counts, n, p) + 1e-6)


@cache
def sharing(control):
    """A row is power, epsilon, the control's share, floor and cap, and each arm's chance: below 0 if it is idle."""

    def write(state):
        column = state.per_arm("share", F64)
        shares = Shares(state, column, lambda arm: GIVEN.row(arm + 5) >= 0)
        shares.set(lambda arm: GIVEN.row(arm + 5))
        shares.raise_to(GIVEN.row(0))
        shares.mix(GIVEN.row(1))
        if control:
            shares.fix(of(0, U32), None if control == "sqrt" else GIVEN.row(2))
        shares.bound(GIVEN.row(3), GIVEN.row(4))
        for arm in state.each_arm():
            FOUND.set_row(arm, column[arm])

    return Bench(write)


def plain_shares(control, power, epsilon, own, floor, cap, *chances):
    chances = np.array(chances)
    free, shares = chances >= 0, np.zeros(len(chances))
    shares[free] = chances[free] ** power / (chances[free] ** power).sum() * (1 - epsilon) + epsilon / free.sum()
    rest = 1
    if control and free[0]:
        free[0], others = False, free[1:].sum()
        shares[0] = np.sqrt(others) / (np.sqrt(others) + others) if control == "sqrt" else own
        rest -= shares[0]
    cap, weights = max(cap, rest / free.sum()), np.maximum(shares[free], 1e-100)
    scale = optimize.brentq(
        lambda x: np.clip(np.exp(x) * weights, floor, cap).sum() - rest + 1e-13, -50, 300, xtol=1e-13
    )
    shares[free] = np.clip(np.exp(scale) * weights, floor, cap)
    return shares


@pytest.mark.parametrize("control", [None, "sqrt", "number"])
@pytest.mark.parametrize("arms", [2, 3, 7, 40])
def test_shares_keep_their_sum_floors_and_caps(control, arms):
    random, cases = np.random.default_rng(arms), 200
    chances = random.uniform(size=(cases, arms)) ** random.integers(1, 6, (cases, 1))
    chances[random.uniform(size=chances.shape) < 0.3] = 0
    chances[random.uniform(size=chances.shape) < 0.15] = -1
    chances[:, 1], chances[:, -1] = abs(chances[:, 1]), abs(chances[:, -1]) + 0.01
    floors = random.uniform(0, 0.5 / arms, cases) * random.integers(2, size=cases)
    caps = np.maximum(floors, random.uniform(0, 3 / arms, cases))
    keys = [random.choice([0, 0.5, 1, 3], cases), random.choice([0, 0, 0.1], cases), random.uniform(0.1, 0.5, cases)]
    rows = np.column_stack([*keys, floors, caps, chances])
    shares = sharing(control)(rows, arms, arms)
    np.testing.assert_allclose(shares.sum(1), 1, rtol=0, atol=1e-12)
    np.testing.assert_allclose(shares, [plain_shares(control, *row) for row in rows], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("row", "shares"),
    [
        ([1, 0, 0, 0.25, 1, 0.97, 0.01, 0.01, 0.01], [0.25] * 4),
        ([1, 0, 0, 0, 0.4, 1, 0, 0, 0], [0.4, 0.2, 0.2, 0.2]),
        ([1, 0, 0, 0.1, 0.3, 0.9, 0.1, -1, -1], [0.5, 0.5, 0, 0]),
        ([1e6, 0, 0, 0, 1, 0.3, 0.3, 0.2, 0.2], [0.5, 0.5, 0, 0]),
    ],
)
def test_shares_at_their_limits(row, shares):
    np.testing.assert_allclose(sharing(None)([row], 4, 4)[0], shares, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "from_rpact"),
    [
        ("obrien_fleming", [4.8769, 3.3570, 2.6803, 2.2898, 2.0310]),
        ("pocock", [2.4380, 2.4268, 2.4102, 2.3966, 2.3860]),
    ],
)
def test_bounds_for_five_equal_looks(name, from_rpact):
    np.testing.assert_allclose(spending_bounds(name, 0.025, 2, (0.2, 0.4, 0.6, 0.8, 1)), from_rpact, rtol=0, atol=6e-5)


@pytest.mark.parametrize("name", SPENDING)
@pytest.mark.parametrize(("level", "sides"), [(0.025, 2), (0.4, 2), (0.1, 1), (0.7, 1)])
@pytest.mark.parametrize("known", [(0.01, 0.5, 1), (0.5, 0.501, 1), (0.3, 0.999, 1)])
def test_uneven_looks_spend_their_level(name, level, sides, known):
    bounds, known = np.array(spending_bounds(name, level, sides, known)), np.array(known)
    paths = stats.multivariate_normal(
        cov=np.sqrt(np.minimum.outer(known, known) / np.maximum.outer(known, known)), seed=0
    )
    inside = paths.cdf(bounds, lower_limit=-bounds if sides == 2 else np.full(3, -np.inf))
    assert 1 - inside == pytest.approx(sides * level, abs=5e-5)


@pytest.mark.parametrize("name", SPENDING)
def test_many_looks_spend_their_level(name):
    known = np.arange(-2, 201) / 200
    bounds = np.array(spending_bounds(name, 0.05, 2, tuple(known)))
    assert np.all(bounds[:3] == np.inf)
    paths = np.random.default_rng(0).standard_normal((40_000, 200)).cumsum(1) / np.sqrt(np.arange(1, 201))
    assert (abs(paths) > bounds[3:]).any(1).mean() == pytest.approx(0.1, abs=0.005)
