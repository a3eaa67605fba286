"""The beta sampler's parts against SciPy's densities."""

import numpy as np
import pytest
from scipy import special, stats

from banditgrid.core.lanes.beta import GOLDEN, Candidate
from banditgrid.core.lanes.normal import normal_quantile
from banditgrid.core.lanes.samplers import gamma_constants
from banditgrid.core.lanes.values import F32, F64, U32, of
from tests.core.lanes import in_lanes

WORD = 2**32


def verdicts(kind, a, b, words, z=None):
    """Each candidate's r, and whether it is doubtful and accepted."""

    def judged(given):
        first, second = (gamma_constants(shape.reinterpreted().to(kind))[1] for shape in given[:2])
        normal = normal_quantile(given[2]) if z is None else given[3].reinterpreted()
        candidate = Candidate(first, second, given[2], normal.to(kind))
        ratio = candidate.ratio
        return [ratio.to(F32).reinterpreted(), of(candidate.doubtful, U32), of(candidate.accepted(ratio), U32)]

    a, b, normals = (np.float32(values).view(np.uint32) for values in (a, b, 0 if z is None else z))
    ratio, doubtful, accepted = in_lanes(judged, np.stack(np.broadcast_arrays(a, b, words, normals), 1)).T
    return ratio.view(np.float32).astype(float), doubtful > 0, accepted > 0


def normal_for(a, b, r):
    return 3 * (r - 1) / np.sqrt(1 / (a - 1 / 3) + r * r / (b - 1 / 3))


def log_density_over_the_proposal_s(a, b, r):
    odds = (a - 1 / 3) / (b - 1 / 3) * r**3
    slope = (1 / (a - 1 / 3) + r / (b - 1 / 3)) / (1 / (a - 1 / 3) + r * r / (b - 1 / 3)) ** 1.5
    return stats.betaprime.logpdf(odds, a, b) + np.log(odds / r / slope) - stats.norm.logpdf(normal_for(a, b, r))


@pytest.mark.parametrize("kind", [F32, F64])
@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 4), (1.5, 1), (2, 7), (60000, 1), (30, 31), (20000, 40000)])
def test_the_accepted_candidates_of_evenly_spread_words_have_the_beta_distribution(kind, a, b):
    ratio, doubtful, accepted = verdicts(kind, a, b, np.arange(2**20, dtype=np.uint32) * 4096 + 2048)
    odds = np.sort((a - 1 / 3) / (b - 1 / 3) * ratio[~doubtful | accepted] ** 3)
    levels = np.arange(0, len(odds), 499)
    assert len(odds) > 0.92 * 2**20
    assert abs(special.betainc(a, b, odds[levels] / (1 + odds[levels])) - levels / len(odds)).max() < 5e-5


def test_luck_just_below_the_chance_of_rejection_is_doubted_and_rejected_and_just_above_it_accepted():
    rng, count = np.random.default_rng(0), 2**18
    a, b = np.float32(1 + 10 ** rng.uniform(-3, 4, (2, count)) * (rng.random((2, count)) > 0.1)).astype(float)
    z = np.float32(rng.uniform(-6.4, 6.4, count))
    r = verdicts(F64, a, b, 0, z)[0]
    reached = (z > -3 * np.sqrt(a - 1 / 3)) & (z < 3 * np.sqrt(b - 1 / 3))
    r = np.where(reached, r, 1)
    assert abs(normal_for(a, b, r) - z)[reached].max() < 1e-4
    log_chance = log_density_over_the_proposal_s(a, b, r) - log_density_over_the_proposal_s(a, b, 1)
    rejection = np.where(reached, -np.expm1(log_chance), 1)
    assert rejection.min() > -1e-9

    def with_luck(luck):
        return verdicts(F64, a, b, (luck * WORD).astype(np.uint64) * pow(GOLDEN, -1, WORD) % WORD, z)[1:]

    doubtful, accepted = with_luck(np.maximum(rejection * 0.999 - 1e-7, 0))
    assert (doubtful & ~accepted)[rejection > 1e-6].all()
    _, accepted = with_luck(np.minimum(rejection * 1.001 + 1e-7, 0.9999))
    assert accepted[rejection < 0.998].all()
