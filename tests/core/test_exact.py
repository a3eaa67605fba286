"""The exact method against every game counted one by one, and the simulator against the exact method."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banditgrid.core.studies.exact.study import exact_obstacle
from tests.core import reference
from tests.core.games import BRANCHING_FORMULA, RANDOM_FORMULA, UCB_FORMULA, VARIANCE_FORMULA
from tests.core.support import (
    EXPLORER,
    GREEDY,
    METRICS,
    STANDARD,
    assert_near,
    assert_same_bits,
    coins,
    curves,
    planned,
    refusal,
    run,
    spec,
)

AGENTS = [
    GREEDY,
    GREEDY | {"initial": 0.2, "initial_weight": 1},
    GREEDY | {"initial": [0.5, 0.75], "initial_weight": 2, "ties": "last"},
    EXPLORER | {"initial": 1, "ties": "first"},
    EXPLORER | {"epsilon": 0.8, "decay": {"schedule": "harmonic", "scale": 2}},
    EXPLORER | {"epsilon": 0.8, "decay": {"schedule": "exponential", "rate": 0.7}},
    EXPLORER | {"epsilon": 0.8, "decay": {"schedule": "linear", "until": 4, "final": 0.1}},
    {"policy": "ucb"},
    {"policy": "ucb", "c": 0.4, "initial": 0.9, "initial_weight": 2},
    {"policy": "softmax", "temperature": 0.3, "initial": 0.5},
    {"policy": "moss"},
    {"policy": "kl_ucb"},
    {"policy": "ucb_tuned"},
    {"policy": "uniform"},
    {"policy": "imed"},
    {"policy": "ucb_v"},
    {"policy": "bayes_ucb", "a": [0.5, 2]},
    {"policy": "gittins", "horizon_discount": 0.8},
    {"policy": "bayes_optimal", "b": [1, 2]},
    {"policy": "track_and_stop"},
    {"policy": "index", "formula": BRANCHING_FORMULA},
    {"policy": "index", "formula": UCB_FORMULA, "params": {"c": 0.7}},
    {"policy": "index", "formula": VARIANCE_FORMULA},
]


@pytest.mark.parametrize("agent", AGENTS, ids=str)
@pytest.mark.parametrize("chances", [(0.35, 0.6), (1, 0), (0.3, 0.3)])
def test_exact_equals_the_enumeration_of_all_games(agent, chances):
    data = spec(coins(*chances), agent, steps=6, method="exact")
    rows = curves(data)
    for metric, values in reference.enumerate_games(data).items():
        np.testing.assert_allclose(rows[metric], values, rtol=0, atol=1e-12)
        assert (rows[metric + "_se"] == 0).all()


hundredths = st.integers(0, 100).map(lambda number: number / 100)
estimates = {"initial": hundredths, "initial_weight": st.sampled_from([0, 0.5, 1, 3])}
ties = {"ties": st.sampled_from(["random", "first", "last"])}
agents = st.one_of(
    st.fixed_dictionaries({"policy": st.just(policy), **parameters})
    for policy, parameters in {
        "greedy": estimates | ties,
        "epsilon_greedy": {"epsilon": hundredths, **estimates},
        "ucb": {"c": hundredths, **estimates},
        "softmax": {"temperature": st.sampled_from([0.02, 0.2, 2]), **estimates},
        "moss": {},
        "kl_ucb": {},
        "ucb_tuned": {},
    }.items()
)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(agents, hundredths, hundredths, st.integers(1, 80))
def test_the_simulator_agrees_with_the_exact_answer(agent, left, right, steps):
    data = spec(coins(left, right), agent, runs=100_000, steps=steps, record={"points": 3})
    simulated, exact = curves(data), curves(data | {"method": "exact"})
    for metric in METRICS:
        unseen = 10 / 100_000 * (steps if metric == "regret" else 1)  # games too rare to show in the sample's error
        assert_near(simulated, metric, exact[metric], slack=unseen)


def test_a_grid_is_solved_like_its_cells_alone_whatever_the_chunks():
    grid = {"left": [0, 0.3, 0.9], "guess": [0.2, 1], "right": [0.3, 0.5, 1]}
    data = spec(coins("$left", "$right"), EXPLORER | {"initial": "$guess"}, {"policy": "moss"}, grid=grid)
    data |= {"method": "exact", "steps": 30, "where": ["left != right"], "record": {"every": 7}}
    rows, metrics = curves(data), list(METRICS)
    np.testing.assert_allclose(run(data, threads=2, seconds=1e-6)["curves"][metrics], rows[metrics], atol=1e-12)
    for (left, guess, right), cell in rows.groupby(["left", "guess", "right"]):
        alone = curves(spec(coins(left, right), EXPLORER | {"initial": guess}, method="exact", steps=30))
        np.testing.assert_allclose(cell[metrics], alone.set_index("step").loc[cell.step, metrics], atol=1e-12)


def test_exact_tables_have_the_same_columns_and_no_runs():
    data = spec(None, GREEDY, EXPLORER, compare={"baseline": "greedy"})
    simulated, exact = (
        run(data),
        run({key: value for key, value in data.items() if key != "runs"} | {"method": "exact"}),
    )
    assert list(exact["curves"]) == list(simulated["curves"])
    assert exact["curves"].runs.isna().all()
    assert_same_bits(exact["summary"][list(exact["curves"])], exact["curves"].query("step == 10"))
    regrets, row = exact["summary"].regret, exact["comparison"].set_index("metric").loc["regret"]
    assert (row.low, row.difference, row.high, row.se) == pytest.approx([regrets[1] - regrets[0]] * 3 + [0])
    np.testing.assert_allclose(exact["arms"].query("arm == 0").share, regrets / (0.1 * 10))


@pytest.mark.parametrize("chances", [(0.001, 0.002), (0.5, 0.999)])
def test_long_games_lose_no_probability(chances):
    """With epsilon 1 every pull is a toss, and the states' weights span the widest range."""
    rows = curves(spec(coins(*chances), EXPLORER | {"epsilon": 1}, method="exact", steps=300, record={"points": 2}))
    np.testing.assert_allclose(rows.optimal, 0.5, atol=1e-12)
    np.testing.assert_allclose(rows.regret, rows.step * np.ptp(chances) / 2, atol=1e-10)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (spec(coins(0.1, 0.2, 0.3)), "two"),
        (spec([STANDARD | {"count": 2}]), "ernoulli"),
        (spec([{"family": "bernoulli", "p": {"family": "beta", "a": 1, "b": 1}, "count": 2}]), "draw"),
        (spec(None, {"policy": "thompson"}), "thompson"),
        (spec(None, {"policy": "exp3", "gamma": 0.1}), "exp3"),
        (spec(None, {"policy": "explore_then_commit", "pulls": 2}), "explore_then_commit"),
        (spec(None, GREEDY | {"step_size": 0.1}), "step_size"),
        (spec(None, {"policy": "ucb", "window": 5}), "window"),
        (spec(None, {"policy": "ucb", "discount": 0.9}), "discount"),
        (spec(None, {"policy": "index", "formula": RANDOM_FORMULA}), "random"),
        (spec(world={"turnover": 0.1}), "turnover"),
        (spec(world={"changes": [{"at": 5, "arms": coins(0.5, 0.4)}]}), "changes"),
        (spec(feedback={"delay": 1}), "feedback"),
    ],
)
def test_what_cannot_be_solved_is_refused_with_the_reason(data, reason):
    assert reason in str(refusal(data | {"method": "exact"}))
    assert reason in exact_obstacle(planned(data))


def test_a_plan_says_when_it_could_be_solved():
    assert exact_obstacle(planned(spec())) is None
