"""The toolkit's functions against SciPy's, and the policies that work out tables beforehand."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage, special

from banditgrid.core import toolkit
from banditgrid.core.running.contract import Candidate, any_order
from tests.core import theory
from tests.core.games import game
from tests.core.support import DEVICES, assert_near, coins, constants, games, last, planned, refusal, spec, summary
from tests.core.test_plugins import install_from_the_manual
from tests.core.trial.bench import FOUND, GIVEN, Bench

SHAPES = [0.01, 0.5, 1, 3, 40.5, 2000, 1e6]
CHANCES = [0, 1e-12, 1e-4, 0.03, 0.4, 0.5, 0.7, 0.999, 1]


def evaluated(function, rows):
    def write(_):
        FOUND.set_row(0, function(*map(GIVEN.row, range(len(rows[0])))))

    return Bench(write)(rows, 1)[:, 0]


@pytest.mark.parametrize(
    ("name", "theirs", "arguments", "tolerance"),
    [
        ("normal_cdf", special.ndtr, [[-np.inf, -35, -8, -3.001, -2.999, -1, 0, 0.3, 2, 5, np.inf, np.nan]], 1e-12),
        ("normal_quantile", special.ndtri, [[*CHANCES, 1e-200, -1, np.nan]], 1e-12),
        ("beta_cdf", lambda x, a, b: special.betainc(a, b, x), [[*CHANCES, np.nan], SHAPES, [*SHAPES, -1]], 1e-7),
        ("beta_quantile", lambda p, a, b: special.betaincinv(a, b, p), [[*CHANCES, 2], SHAPES, [*SHAPES, -1]], 1e-6),
        ("kl", theory.kl, [CHANCES, CHANCES], 1e-9),
    ],
)
def test_a_function_has_scipys_values(name, theirs, arguments, tolerance):
    rows = np.array(list(product(*arguments)))
    floor = 1e-15 if name in ("kl", "normal_quantile") else 1e-290
    np.testing.assert_allclose(evaluated(getattr(toolkit, name), rows), theirs(*rows.T), tolerance, floor)


def test_a_root_is_found_where_newtons_method_alone_runs_away():
    def solved(target):
        def squashed(x):
            return x / (1 + abs(x)) - target, 1 / ((1 + abs(x)) * (1 + abs(x)))

        return toolkit.root(squashed, 0 * target + 5, 1e-9, -100, 100)

    np.testing.assert_allclose(evaluated(solved, [[-0.9], [0], [0.5], [0.98]]), [-9, 0, 1, 49], atol=1e-12)


def test_the_reference_gives_the_indices_of_gittinss_own_table():
    np.testing.assert_allclose(theory.gittins_indices(0.9, [1, 3], [1, 2]), [0.7029, 0.7072], rtol=0, atol=5e-5)


@pytest.mark.parametrize("discount", [0.5, 0.9, 0.97])
def test_gittins_indices_are_right_to_four_places_at_any_counts(discount):
    [agent] = planned(game("gittins", {"horizon_discount": discount})).spec.agents
    excess = agent.precomputed(False).entries((discount, 0.6, 1.3)).reshape(97, 97)
    counts = np.array([*product([0, 1, 7, 33, 90, 30_000], [0, 2, 47, 250, 9000])], float).T
    places = np.where(counts <= 32, counts, 96 - 64 * np.sqrt(32 / counts.clip(1)))
    a, b = counts[0] + 0.6, counts[1] + 1.3
    found = a / (a + b) + ndimage.map_coordinates(excess, places, order=1)
    np.testing.assert_allclose(found, theory.gittins_indices(discount, a, b), rtol=0, atol=5e-5)


def test_gittins_follows_its_indices_far_beyond_the_exact_part_of_its_table():
    played = games(game("gittins", {"a": [200, 203]}, coins(0.4, 0.4), steps=400), range(2))
    pulled = np.arange(2) == played.pulls[..., None]
    wins, n = ((pulled * counted).cumsum(1)[:, :-1] for counted in (played.rewards[..., None], 1))
    indices = theory.gittins_indices(0.8, np.array([200, 203]) + wins, 1 + n - wins)
    assert (indices[pulled[:, 1:]] >= indices[~pulled[:, 1:]] - 1e-4).all()
    assert wins[:, -1].min() > 40


def test_bayes_optimal_has_jackos_value():
    """From his package BinaryBandit."""
    row = last(spec(coins(0.3, 0.5), {"policy": "bayes_optimal"}, steps=60, method="exact"))
    assert 60 * row.average_reward == pytest.approx(27.667781619675154, rel=1e-13)


@pytest.mark.parametrize("policy", ["gittins", "bayes_optimal", "bayes_ucb"])
def test_each_cell_has_its_own_priors_and_length_and_losses_mirror_gains(policy):
    grid = {"grid": {"x": [1, 4], "n": [5, 12]}, "steps": "$n", "runs": 20_000}
    gains = summary(game(policy, {"a": ["$x", 1]}, coins(0.3, 0.6), method="exact", **grid))
    losses = summary(game(policy, {"b": ["$x", 1]}, coins(0.7, 0.4), world={"best": "lowest"}, **grid))
    assert_near(losses, "regret", gains.regret)
    assert gains.regret.nunique() == 4


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (game("bayes_optimal"), "exactly two arms"),
        (game("bayes_optimal", arms=constants(0.3, 0.5)), "Bernoulli arms"),
        (game("bayes_optimal", arms=coins(0.3, 0.5), steps=1000), "BANDITGRID_MAX_GAME_BYTES"),
        (game("gittins", {"horizon_discount": 1}), "below 1"),
        (game("gittins", {"horizon_discount": 0.99999}), "BANDITGRID_MAX_TABLE_SECONDS"),
        (game("gittins", {"a": "$a"}, grid={"a": {"min": 1, "max": 9, "count": 10**5}}), "tables"),
    ],
)
def test_tables_that_cannot_be_made_are_refused(data, words):
    assert words in str(refusal(data))


def test_an_estimate_counts_each_table_once():
    def work(discount, **keys):
        return planned(game("gittins", {"horizon_discount": discount}, coins("$p", 0.5), runs=1, **keys)).work

    one, many = (work(0.999, grid={"p": p}) - work(0.5, grid={"p": p}) for p in ([0.1], [0.1, 0.2, 0.3]))
    assert one == pytest.approx(many)
    assert one > 1


def test_the_third_policy_of_the_manual_stops_by_its_table(install):
    """A sure win and a sure loss differ by 1, and sqrt(2 / n x ln(8 n² / 0.1)) is first below that at n = 21."""
    install_from_the_manual(install, "racing")
    rows = summary(spec(coins(1, "$p"), {"policy": "racing"}, steps=200, grid={"p": [0, 1]}))
    assert (rows["size"].tolist(), rows.correct.tolist()) == ([42, 200], [1, 0])
    any_order(Candidate({"policy": "racing"}, DEVICES))


@pytest.mark.parametrize("policy", ["top_two", "track_and_stop", "gittins"])
def test_chances_under_looks_are_those_of_a_game_in_batches(policy):
    looking = last(game(policy, looks={"every": 12}, runs=10_000, steps=60))
    batched = last(game(policy, feedback={"batch": 12}, runs=10_000, steps=60))
    assert_near(looking, "regret", batched.regret, batched.regret_se)
