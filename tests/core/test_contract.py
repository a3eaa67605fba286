"""What every registered policy must do, installed plug-ins included. Those are run with their defaults."""

import numpy as np
import pytest

from banditgrid.core.spec.agent import policies
from tests.core.games import DRAWN_COINS, UPHEAVAL, game
from tests.core.support import METRICS, SIGMAS, assert_near, assert_same_tables, coins, run

pytestmark = pytest.mark.parametrize("policy", policies())


def test_threads_and_chunks_change_no_bit(policy):
    data = game(policy, runs=10_001)
    assert_same_tables(run(data, threads=1), run(data, threads=3, seconds=1e-4))


def test_order_of_the_arms_does_not_matter(policy):
    ahead, reverse = run(game(policy)), run(game(policy, arms=coins(0.7, 0.5, 0.2), seed=8))
    # Arms in turn start with the first, so only whole turns are alike, and regret covers only those.
    for metric in ["regret"] if policy == "explore_then_commit" else METRICS:
        assert_near(ahead["summary"], metric, reverse["summary"][metric], reverse["summary"][metric + "_se"])
    np.testing.assert_allclose(ahead["arms"].share, reverse["arms"].share[::-1], atol=SIGMAS * 0.5 / 25_000**0.5)


def test_long_games_stay_finite_and_regret_never_falls(policy):
    grid = {"grid": {"x": [0.2, 0, 0], "y": [0.5, 1, 0], "z": [0.7, 1, 0]}, "zip": [["x", "y", "z"]]}
    data = game(policy, arms=coins("$x", "$y", "$z"), runs=32, steps=100_000, **grid)
    assert_sound(run(data | {"record": {"points": 200, "scale": "log"}}))


def test_changes_turnover_and_late_feedback_work_alike_on_any_number_of_arms(policy):
    """A grid with one number of arms has it compiled in, and one with several does not."""
    arms = [DRAWN_COINS[0] | {"count": "$count"}]
    world = UPHEAVAL["world"] | {"changes": [{"at": 25, "arms": arms}]}
    data = game(policy, runs=1000, **UPHEAVAL | {"arms": arms, "world": world})
    several = run(data | {"grid": {"count": [1, 3, 40]}}, threads=2, seconds=1e-3)
    assert_sound(several)
    alone = run(data | {"grid": {"count": [3]}})
    assert_same_tables(alone, {name: table[table["count"] == 3] for name, table in several.items()})


def assert_sound(tables):
    for table in tables.values():
        assert np.isfinite(table.drop(columns="agent").to_numpy(float)).all()
    regret = tables["curves"].regret.to_numpy().reshape(len(tables["summary"]), -1)
    assert (np.diff(regret, prepend=0) >= 0).all()
    assert tables["arms"].share.sum() == pytest.approx(len(regret))
