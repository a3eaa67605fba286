"""What the posteriors say, against SciPy's distributions integrated on a fine grid."""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from banditgrid.core.lanes.values import BOOL, of
from banditgrid.core.studies.trial.integrals.beliefs import Beliefs
from banditgrid.core.studies.trial.integrals.posteriors import Betas, Normals
from tests.core.trial.bench import FOUND, GIVEN, Bench

TOLERANCE = 1e-5
TAILS = np.concatenate([10.0 ** np.arange(-9, -1), [0.05, 0.15, 0.3, 0.5]])
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


@cache
def bench(kind):
    """A row is a difference, and then each arm's two parameters and whether it is active."""

    def write(state):
        def active(arm):
            return GIVEN.row(3 * arm + 3) != 0

        beliefs, difference, everywhere = Beliefs(state, kind, with_loss=True), GIVEN.row(0), of(True, BOOL).spread()
        beliefs.update(lambda arm: (GIVEN.row(3 * arm + 1), GIVEN.row(3 * arm + 2)), active)
        best = beliefs.best(active)
        for arm in state.each_arm():
            FOUND.set_row(arm + 4, best(arm))
        FOUND.set_row(0, beliefs.loss(0))
        FOUND.set_row(1, beliefs.beats(1, 0, everywhere))
        FOUND.set_row(2, beliefs.leads_by_less(1, 0, difference, everywhere))
        FOUND.set_row(3, beliefs.alike(abs(difference), active, everywhere))

    return Bench(write)


def found(kind, cases, differences=0.01, active=True):
    """`cases` is [case, arm, parameter]."""
    cases = np.asarray(cases, float)
    flags = np.broadcast_to(active, cases.shape[:2])[..., None]
    rows = np.column_stack(
        [np.broadcast_to(differences, len(cases)), np.dstack([cases, flags]).reshape(len(cases), -1)]
    )
    return bench(kind)(rows, cases.shape[1] + 4, cases.shape[1])


def grid(edges):
    edges = np.unique(edges[np.isfinite(edges)])
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (NODES + 1)).ravel(), (halves * WEIGHTS).ravel()


def best_of_betas(shapes):
    """On the log odds, where shapes below 1 leave no pole. Far out, a tail is a plain exponential."""
    a, b = np.asarray(shapes, float).T[..., None]
    ends = [special.logit(stats.beta.ppf(TAILS, a, b)), -special.logit(stats.beta.ppf(TAILS, b, a))]
    far = 1.5 ** np.arange(-1, 22)
    y, weights = grid(np.concatenate([*(end.ravel() for end in ends), far, -far]))
    density = np.exp(a * special.log_expit(y) + b * special.log_expit(-y) - special.betaln(a, b))
    density /= (density @ weights)[:, None]  # SciPy's constant loses digits at large shapes
    tails = [
        np.where(
            z < -40,
            np.exp(np.minimum(p * z - np.log(p) - special.betaln(p, q), 0)),
            special.betainc(p, q, special.expit(z)),
        )
        for p, q, z in ((a, b, y), (b, a, -y))
    ]
    below = np.where(y < 0, tails[0], 1 - tails[1])
    return [density[arm] * np.delete(below, arm, 0).prod(0) @ weights for arm in range(len(a))]


def everything(law, parameters, difference):
    """The first arm's loss; the second beats it, or leads it by less than the difference; all are alike; each B."""
    arms = law(*np.asarray(parameters, float).T[..., None])
    ends = np.hstack([arms.ppf(TAILS), arms.isf(TAILS)]).ravel()
    x, weights = grid(np.concatenate([ends, ends + difference, ends + abs(difference)]))
    masses, below = arms.pdf(x) * weights, arms.cdf(x)

    def times_the_others(factors):
        return np.array([masses[arm] * np.delete(factors, arm, 0).prod(0) for arm in range(len(masses))])

    highest = times_the_others(below)
    loss = highest.sum(0) @ (x - arms.mean()[0, 0])
    lead = 1 - masses[1] @ arms.cdf(x - difference)[0]
    alike = times_the_others(below - arms.cdf(x - abs(difference))).sum()
    return [loss, masses[1] @ below[0], lead, alike, *highest.sum(1)]


def coins(seed, cases, arms, most):
    """Arms that are near enough to compete, with numbers of pulls that may differ by any factor."""
    random = np.random.default_rng(seed)
    pulls = np.floor(most ** random.uniform(random.uniform(0, 1, (cases, 1)), 1, (cases, arms))).astype(int) - 1
    wins = random.binomial(pulls, special.expit(random.normal(0, 3, (cases, 1))))
    return np.dstack([wins, pulls - wins]).astype(float)


@pytest.mark.parametrize(
    ("shapes", "chances"),
    [
        ([(1, 1)] * 2, [1 / 2] * 2),
        ([(1, 1)] * 50, [1 / 50] * 50),
        ([(2, 1), (1, 1)], [2 / 3, 1 / 3]),
        ([(1, 1), (2, 1), (7, 1)], [0.1, 0.2, 0.7]),  # the highest of so many uniform numbers
        ([(1, 10**8), (1, 3 * 10**8)], [3 / 4, 1 / 4]),
        ([(1, 1), (2 * 10**6, 98 * 10**6)], [0.98, 0.02]),
        ([(1e-3, 1), (3e-3, 1)], [1 / 4, 3 / 4]),
        ([(1e-100, 1), (3e-100, 1)], [1 / 4, 3 / 4]),
        ([(1, 1e-100), (1, 3e-100)], [3 / 4, 1 / 4]),
        ([(1e9, 1e9)] * 3, [1 / 3] * 3),
    ],
    ids=lambda value: str(value)[:40],
)
def test_chances_that_arithmetic_gives(shapes, chances):
    np.testing.assert_allclose(found(Betas, [shapes])[0, 4:], chances, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize(
    ("arms", "cases", "most", "prior"),
    [
        (2, 48, 30, 1),
        (2, 48, 1e8, 1),
        (3, 48, 1e3, 0.5),
        (3, 32, 1e4, 0.02),
        (5, 24, 1e8, 1),
        (50, 2, 1e6, 1),
        (50, 2, 20, 1),
    ],
)
def test_chances_of_being_the_best_coin(arms, cases, most, prior):
    shapes = coins(arms, cases, arms, most) + prior
    expected = list(map(best_of_betas, shapes))
    np.testing.assert_allclose(found(Betas, shapes)[:, 4:], expected, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize(("arms", "most"), [(2, 20), (2, 1e7), (4, 1e3)])
def test_losses_leads_and_likeness_of_coins(arms, most):
    shapes = coins(1, 24, arms, most) + 1
    widths = stats.beta.std(*shapes.T).max(0)
    differences = np.random.default_rng(2).normal(0, 2, len(shapes)) * widths
    expected = np.array([everything(stats.beta, *case) for case in zip(shapes, differences, strict=True)])
    errors = abs(found(Betas, shapes, differences) - expected)
    assert np.all(errors[:, 0] < 10 * TOLERANCE * widths)
    assert errors[:, 1:].max() < TOLERANCE


@pytest.mark.parametrize(("arms", "cases", "spread"), [(2, 32, 1), (3, 32, 1e2), (5, 16, 1e6), (50, 1, 1), (50, 1, 30)])
def test_everything_about_normal_posteriors(arms, cases, spread):
    random = np.random.default_rng(arms)
    widths = spread ** random.uniform(size=(cases, arms))
    parameters = np.dstack([random.normal(0, widths), widths])
    differences = random.normal(0, 3, cases) * widths.max(1)
    expected = np.array([everything(stats.norm, *case) for case in zip(parameters, differences, strict=True)])
    errors = abs(found(Normals, parameters, differences) - expected)
    assert np.all(errors[:, 0] < 10 * TOLERANCE * widths.max(1))
    assert errors[:, 1:].max() < TOLERANCE


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 2.0**-8), (0, 1e-90), (-1e100, 1e90)])
def test_normal_posteriors_at_any_scale(shift, scale):
    chances = found(Normals, [[(shift, 3 * scale), (shift + 5 * scale, 4 * scale)]])[0, 4:]
    np.testing.assert_allclose(chances, stats.norm.cdf([-1, 1]), rtol=0, atol=TOLERANCE)


def test_dropped_arms_do_not_count():
    chances = found(Betas, [[(1, 1), (3, 1), (500, 1), (4, 1)]], active=[True, True, False, True])[0, 4:]
    np.testing.assert_allclose(chances, [1 / 8, 3 / 8, 0, 1 / 2], rtol=0, atol=TOLERANCE)


def test_a_lane_does_not_depend_on_the_others():
    shapes = coins(3, 16, 3, 1e6) + 1
    np.testing.assert_array_equal(found(Betas, shapes), [found(Betas, [case])[0] for case in shapes])
