"""The flags of `record`, held against replays of every run."""

import numpy as np
import pytest

from banditgrid.core.results.sketch import Sketch
from tests.core.support import (
    EXPLORER,
    GREEDY,
    STANDARD,
    UNIFORM,
    assert_near,
    assert_same_bits,
    assert_same_tables,
    coins,
    constants,
    games,
    planned,
    refusal,
    run,
    spec,
)

FLAGS = {"average": True, "percentiles": True, "shares": True, "runs": True}
POINTS = [1, 7, 8, 30, 60]
STOPPER = UNIFORM | {"name": "stopper", "stop": {"rule": "glr", "delta": 0.3}}
DRAWN = [STANDARD | {"mean": STANDARD, "count": 3}]


def between_points(values):
    """Means over the steps since the point before. `values` are [run, step, ...]."""
    return np.stack([part.mean(1) for part in np.split(values, POINTS[:-1], axis=1)], axis=1)


@pytest.mark.parametrize(
    ("arms", "agent"), [(coins(0.4, 0.6), EXPLORER), (DRAWN, EXPLORER), (coins(0.2, 0.6), STOPPER)]
)
def test_each_flag_follows_from_the_pulls_and_rewards(arms, agent):
    runs = 40
    data = spec(arms, agent, steps=60, runs=runs, record={"steps": POINTS, **FLAGS})
    tables, played = run(data), games(data)
    curves, each = tables["curves"], tables["runs"]
    pulled = played.pulls[..., None] == np.arange(played.q.shape[-1])
    gaps = played.true_means.max(2) - (played.true_means * pulled).sum(2)
    for name, values in ("optimal", gaps == 0), ("reward", played.rewards):
        means = between_points(values)
        np.testing.assert_allclose(curves[name], means.mean(0), atol=1e-12)
        np.testing.assert_allclose(curves[f"{name}_se"], means.std(0, ddof=1) / np.sqrt(runs), atol=1e-9)
    for level in (5, 50, 95, 99):
        known = np.percentile(gaps.cumsum(1)[:, np.array(POINTS) - 1], level, axis=0, method="inverted_cdf")
        np.testing.assert_allclose(curves[f"regret_p{level}"], known, rtol=1e-3)
    np.testing.assert_allclose(tables["shares"].share, between_points(pulled).mean(0).ravel())

    sizes = each["size"].to_numpy().reshape(runs, 1, -1) if "stop" in agent else 60
    before = pulled & (np.arange(60)[:, None] < sizes)
    with np.errstate(invalid="ignore"):
        means = (before * played.rewards[..., None]).sum(1) / before.sum(1)
    np.testing.assert_array_equal(each.pulls, before.sum(1).ravel())
    np.testing.assert_allclose(each["mean"], means.ravel(), atol=1e-5)
    np.testing.assert_array_equal(each.true_mean, played.true_means[:, -1].ravel())
    np.testing.assert_allclose(each.regret, gaps.sum(1).repeat(pulled.shape[2]))

    plain = run(data | {"record": {"steps": POINTS}})
    for name, rows in plain.items():
        kept = [column for column in rows if not column.startswith(("optimal", "reward"))]
        assert_same_bits(tables[name][kept], rows[kept])


def test_averages_by_arithmetic():
    agent = {"policy": "explore_then_commit", "pulls": 10}
    curves = run(spec(constants(1, 0), agent, steps=100, record={"steps": [16], "average": True}))["curves"]
    np.testing.assert_allclose(curves[["optimal", "reward"]], [[8 / 16] * 2, [82 / 84] * 2])


@pytest.mark.parametrize("keys", [{"record": {"every": 20, **FLAGS}}, {"looks": {"every": 20}, "record": FLAGS}])
def test_the_runs_of_a_decision_add_up_to_its_tables_however_they_are_cut(keys):
    data = spec(coins(0.2, 0.6), STOPPER, UNIFORM, steps=60, runs=700, compare={"baseline": "uniform"}, **keys)
    tables = run(data)
    assert_same_tables(tables, run(data, threads=2, seconds=1e-5))
    each, arms, summary = (tables[name][tables[name].agent == "stopper"] for name in ("runs", "arms", "summary"))
    by_arm = each.assign(
        won=each.winner == each.arm, chosen=each.choice == each.arm, bias=each["mean"] - each.true_mean
    )
    for name in ("pulls", "won", "chosen"):
        np.testing.assert_allclose(by_arm.groupby("arm")[name].mean(), arms[name])
    np.testing.assert_allclose(by_arm[each.pulls > 1].groupby("arm").bias.mean(), arms.bias)
    np.testing.assert_allclose(each[["size", "regret"]].mean(), summary[["size", "regret"]].iloc[0])
    assert 0 < each.winner.notna().mean() == summary.stopped.item() < 1
    assert summary.regret_p95.item() == tables["curves"].regret_p95[2]
    np.testing.assert_allclose(tables["shares"].groupby(["agent", "arm"]).share.mean(), tables["arms"].share)


def test_under_precision_a_cell_has_the_rows_of_the_runs_and_arms_that_it_played():
    arms = [{"family": "bernoulli", "p": 0.5}, {"family": "bernoulli", "p": "$p", "count": "$k"}]
    data = spec(arms, UNIFORM, grid={"p": [0.48, 0.1], "k": [1, 2]}, runs=5000, record=FLAGS)
    tables = run(data | {"precision": {"metric": "regret", "se": 0.012}})
    summary = tables["summary"]
    assert list(summary.runs) == [1024, 1024, 4096, 4096]
    assert list(tables["runs"].groupby(["p", "k"], sort=False).size()) == list(summary.runs * (summary.k + 1))
    assert_same_bits(tables["runs"].query("p == 0.1"), run(data | {"runs": 4096})["runs"].query("p == 0.1"))


def test_exact_averages_and_shares_are_those_of_the_single_steps():
    data = spec(coins(0.4, 0.6), EXPLORER, steps=60, method="exact")
    single = run(data)["curves"]
    tables = run(data | {"record": {"steps": POINTS, "average": True, "shares": True}})
    for name in ("optimal", "reward"):
        np.testing.assert_allclose(tables["curves"][name], between_points(single[name].to_numpy()[None])[0])
    np.testing.assert_allclose(tables["shares"].query("arm == 1").share, tables["curves"].optimal)
    simulated = run(data | {"method": "simulate", "runs": 4000, "record": {"steps": POINTS, "average": True}})
    assert_near(simulated["curves"], "optimal", tables["curves"].optimal)


def test_percentiles_of_steps_are_whole_and_round():
    sizes = [1, 73, 900, 7999, 8000, 50_000, 1_350_000, 123_456_789]
    found = Sketch.of(np.array(sizes, float).reshape(-1, 1, 1)).percentiles(np.ones(8, int), [50], sizes[-1])
    assert list(found.ravel()) == sizes


@pytest.mark.parametrize(
    ("record", "points"), [({"average": True}, 10**6), ({"shares": True}, 500_000), ({"percentiles": True}, 1000)]
)
def test_flags_alone_get_the_steps_that_fit(record, points):
    assert len(planned(spec(steps=10**7, record=record)).recorded.of(0)) == points


@pytest.mark.parametrize(
    ("keys", "pointer", "cause"),
    [
        ({"record": {"runs": 1}}, "/record/runs", "not true or false"),
        ({"record": {"runs": True}, "runs": 10**12}, "/record/runs", "BANDITGRID_MAX_ROWS"),
        ({"record": {"runs": True}, "runs": 10**7}, "/record/runs", "BANDITGRID_MAX_GAME_BYTES"),
        (
            {"record": {"shares": True, "every": 1}, "steps": 10**7, "agents": [GREEDY, UNIFORM, EXPLORER]},
            "/record/shares",
            "ROWS",
        ),
        ({"record": {"percentiles": True, "every": 1}, "steps": 10**5, "runs": 1000}, "/record/percentiles", "BYTES"),
        ({"record": {"percentiles": True}, "method": "exact"}, "/method", "record.percentiles"),
        ({"record": {"runs": True}, "method": "exact"}, "/method", "record.runs"),
        ({"record": {"average": False}, "looks": {"every": 5}}, "/record/average", "always"),
    ],
)
def test_refusals(keys, pointer, cause):
    problem = refusal(spec() | keys)
    assert problem.pointer == pointer
    assert cause in problem.detail
