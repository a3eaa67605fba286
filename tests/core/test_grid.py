"""Axes, cells, the order of rows, and which steps are recorded."""

from itertools import product

import numpy as np
import pytest

from banditgrid.core.spec.model import validate
from tests.core.support import (
    EXPLORER,
    GREEDY,
    METRICS,
    assert_same_tables,
    coins,
    constants,
    curves,
    games,
    planned,
    run,
    spec,
    summary,
)

PAIR = coins("$left", "$right")


def cells(data, *columns):
    """The summary's labels, with None for a null."""
    rows = summary(data)[list(columns)]
    return [tuple(row) for row in rows.astype(object).where(rows.notna(), None).to_numpy()]


@pytest.mark.parametrize(
    ("axis", "values"),
    [
        ([0.5, -2, 0.1], [0.5, -2, 0.1]),
        ({"min": 0.01, "max": 0.99, "step": 0.01}, [hundredths / 100 for hundredths in range(1, 100)]),
        ({"min": -0.3, "max": 0.3, "step": 0.1}, [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3]),
        ({"min": 1e-9, "max": 4e-9, "step": 1e-9}, [1e-9, 2e-9, 3e-9, 4e-9]),
        ({"min": 1e22, "max": 3e22, "step": 1e22}, [1e22, 2e22, 3e22]),
        ({"min": 1000000.1, "max": 1000000.4, "step": 0.1}, [1000000.1, 1000000.2, 1000000.3, 1000000.4]),
        ({"min": 2, "max": 2, "step": 1}, [2]),
        ({"min": 0, "max": 1, "count": 11}, [tenths / 10 for tenths in range(11)]),
        ({"min": 0, "max": 1, "count": 4, "scale": "linear"}, [0, 1 / 3, 2 / 3, 1]),
        ({"min": 0.001, "max": 100, "count": 6, "scale": "log"}, [0.001, 0.01, 0.1, 1, 10, 100]),
        ({"min": 1, "max": 4, "count": 5, "scale": "log"}, [1, 1.41421356237, 2, 2.82842712475, 4]),
    ],
)
def test_axis_values_are_the_decimals_that_one_would_type(axis, values):
    assert planned(spec(constants("$x", 0), grid={"x": axis})).grid.axes["x"].tolist() == values


def test_rows_go_by_agent_then_by_axes_in_the_order_given_then_by_step():
    agents = GREEDY | {"name": "z"}, GREEDY | {"name": "a"}
    rows = curves(spec(PAIR, *agents, grid={"right": [0.9, 0.8], "left": [0.1, 0.3, 0.2]}, steps=2))
    assert list(rows) == ["agent", "right", "left", "step", "runs", *(m + end for m in METRICS for end in ("", "_se"))]
    assert rows.iloc[:, :4].to_numpy().tolist() == list(map(list, product("za", [0.9, 0.8], [0.1, 0.3, 0.2], [1, 2])))


def test_each_row_holds_the_results_of_its_own_labels():
    grid = {"a": [1, 2, 3], "b": [10, 20], "c": [0, 100, 200], "pick": [-1, 1]}
    data = spec(
        [{"family": "uniform", "low": "$a", "high": "$b"}, *constants("$c")], GREEDY | {"initial": [0, "$pick"]}
    )
    rows = summary(data | {"grid": grid, "zip": [["a", "c"]], "where": ["b != 20"], "steps": 1})
    means = np.array([(rows.a + rows.b) / 2, rows.c])
    assert len(rows) == 6
    np.testing.assert_allclose(rows.regret, means.max(0) - np.where(rows.pick > 0, means[1], means[0]))


def test_an_agent_is_multiplied_only_by_the_axes_that_reach_it():
    agents = GREEDY, EXPLORER | {"epsilon": "$e"}
    data = spec(coins("$p", 0.5), *agents, grid={"e": [0.1, 0.2], "p": [0.3, 0.4]})
    expected = [*product(["greedy"], [None], [0.3, 0.4]), *product(["epsilon_greedy"], [0.1, 0.2], [0.3, 0.4])]
    assert cells(data, "agent", "e", "p") == expected


def test_zipped_axes_advance_together():
    grid = {"left": [0.1, 0.2], "guess": [0, 1], "right": [0.6, 0.5]}
    data = spec(PAIR, GREEDY | {"initial": "$guess"}, grid=grid, zip=[["right", "left"]])
    assert cells(data, "left", "guess", "right") == [(0.1, 0, 0.6), (0.1, 1, 0.6), (0.2, 0, 0.5), (0.2, 1, 0.5)]


def test_a_zip_may_link_axes_of_different_agents():
    agents = GREEDY | {"initial": "$guess"}, EXPLORER | {"epsilon": "$e"}
    data = spec(None, *agents, grid={"guess": [1, 2], "e": [0.1, 0.2]}, zip=[["guess", "e"]])
    assert cells(data, "guess", "e") == [(1, None), (2, None), (None, 0.1), (None, 0.2)]


@pytest.mark.parametrize(
    ("where", "keep"),
    [
        (["left < right"], lambda left, right: left < right),
        (["left<=right"], lambda left, right: left <= right),
        (["left > right"], lambda left, right: left > right),
        (["left >= 0.3", "0.7 > right"], lambda left, right: left >= 0.3 and right < 0.7),
        (["left == 0.7"], lambda left, right: left == 0.7),
        (["left != right", "right == 3e-1", "left > -1"], lambda left, right: left != right and right == 0.3),
    ],
)
def test_where_keeps_the_cells_that_pass(where, keep):
    axis, tenths = {"min": 0.1, "max": 0.9, "step": 0.1}, [tenths / 10 for tenths in range(1, 10)]
    data = spec(PAIR, grid={"left": axis, "right": axis}, where=where)
    assert cells(data, "left", "right") == [pair for pair in product(tenths, tenths) if keep(*pair)]


def test_where_leaves_alone_the_cells_that_lack_one_of_its_axes():
    data = spec(coins("$p", 0.5), GREEDY, EXPLORER | {"epsilon": "$e"}, grid={"p": [0.1, 0.3], "e": [0.2]})
    assert cells(data | {"where": ["e < p"]}, "p", "e") == [(0.1, None), (0.3, None), (0.3, 0.2)]


def test_a_bad_cell_that_where_removes_is_no_fault():
    arms = [{"family": "uniform", "low": "$low", "high": "$high"}]
    assert planned(spec(arms, grid={"low": [0, 2], "high": [1, 3]}, where=["low < high"])).cells == 3


def swept(x):
    """Specs with `x` in each place that takes a whole number, or a number deep inside."""
    turn = {"policy": "explore_then_commit", "pulls": x}
    return {
        "batch": spec(feedback={"batch": x}),
        "delay": spec(feedback={"delay": x}),
        "window": spec(None, {"policy": "ucb", "window": x}),
        "pulls": spec(None, turn),
        "trials": spec([{"family": "binomial", "n": x, "p": [0.4, 0.5]}]),
        "count": spec([{"family": "bernoulli", "p": 0.4, "count": x}, *coins(0.5)]),
        "change": spec(world={"changes": [{"at": x, "arms": coins(0.9, 0.1)}]}),
        "decay": spec(None, EXPLORER | {"epsilon": 1, "decay": {"schedule": "linear", "until": x, "final": 0}}),
        "table": spec([{"family": "discrete", "values": [0, x], "weights": [x, 1], "count": 2}]),
    }


@pytest.mark.parametrize("place", swept(0))
def test_an_axis_stands_wherever_a_number_does(place):
    tables = run(swept("$x")[place] | {"grid": {"x": [4, 2]}})
    for x in (4, 2):
        chosen = {name: table[table.x == x].drop(columns="x").dropna() for name, table in tables.items()}
        assert_same_tables(chosen, run(swept(x)[place]))


def test_lists_and_counts_make_arms_in_order():
    arms = [{"family": "uniform", "low": [0, 2], "high": 4, "count": 2}, *constants(7)]
    means = games(spec(arms), [0]).true_means[0, 0].tolist()
    assert means == [2, 3, 2, 3, 7]


@pytest.mark.parametrize(
    ("steps", "record", "expected"),
    [
        (10, {"every": 3}, [3, 6, 9, 10]),
        (10, {"every": 5}, [5, 10]),
        (10, {"every": 50}, [10]),
        (10, {"steps": [7, 2, 7]}, [2, 7, 10]),
        (10, {"points": 1}, [10]),
        (10, {"points": 4}, [3, 5, 8, 10]),
        (3, {"points": 50}, [1, 2, 3]),
        (10**9, {"points": 3, "scale": "linear"}, [333_333_334, 666_666_667, 10**9]),
        (1000, {"points": 4, "scale": "log"}, [1, 10, 100, 1000]),
        (1000, {"points": 1, "scale": "log"}, [1000]),
    ],
)
def test_recorded_steps(steps, record, expected):
    assert planned(spec(steps=steps, record=record)).recorded.of(0).tolist() == expected


@pytest.mark.parametrize(
    ("count", "steps", "points"), [(1000, 1000, 1000), (1000, 1001, 1000), (48_510, 200, 20), (600_000, 5, 1)]
)
def test_recording_defaults_to_what_fits_in_a_million_rows(count, steps, points):
    plan = planned(spec(coins("$p", 0.5), grid={"p": {"min": 0, "max": 1, "count": count}}, steps=steps))
    assert plan.recorded.of(0).tolist() == [-(-point * steps // points) for point in range(1, points + 1)]
    assert plan.pulls == count * steps * 100


def test_a_stored_spec_has_its_defaults_and_reads_back_the_same():
    given = validate(spec(PAIR, {"policy": "ucb"}, grid={"right": [0.5], "left": [0.1]}, runs=1e5))
    stored = given.to_data()
    assert validate(stored) == given
    assert list(stored["grid"]) == ["right", "left"]
    assert (stored["runs"], stored["method"], stored["feedback"]) == (100_000, "simulate", {"batch": 1, "delay": 0})
    assert stored["agents"][0].items() >= {"name": "ucb", "c": 2**0.5, "ties": "random", "initial": 0}.items()


def test_a_missing_seed_is_drawn_once():
    unseeded = validate({key: value for key, value in spec().items() if key != "seed"})
    first, second = unseeded.seeded(), unseeded.seeded()
    assert first.seed != second.seed
    assert 0 <= first.seed < 2**53
    assert first.seeded() == first
    assert validate(spec(seed=0)).seeded().seed == 0
