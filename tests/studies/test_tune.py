import csv
import math
from statistics import NormalDist

import pytest

import banditgrid
from banditgrid.client.tuning.goals import Best, Crossing, Line, Point

Z = NormalDist().inv_cdf


def power(**changes):
    return {
        "seed": 1,
        "runs": 40_000,
        "steps": "$n",
        "looks": {"points": 1},
        "grid": {"n": [2000, 50_000]},
        "bandit": {"arms": [{"family": "gaussian", "mean": [0, 0.05], "std": 1}]},
        "agents": [{"policy": "uniform", "stop": {"rule": "z_test"}}],
    } | changes


def valley(**changes):
    """Both coins pay 0.1 + (x - centre)^2, whatever is pulled."""
    return {
        "method": "exact",
        "steps": 2,
        "grid": {"x": [0, 0.5, 0.9], "centre": [0.123, 0.7]},
        "bandit": {"arms": [{"family": "bernoulli", "p": "0.1 + ($x - $centre) * ($x - $centre)", "count": 2}]},
        "agents": [{"policy": "greedy"}],
    } | changes


def test_the_size_for_80_percent_power_is_the_textbooks(client):
    found = client.tune(power(), "n", target="correct>=0.8")
    [row] = found.to_dict("records")
    assert list(row) == ["agent", "n", "runs", "correct", "correct_se", "note"]
    assert row["n"] == pytest.approx(4 * ((Z(0.975) + Z(0.8)) / 0.05) ** 2, rel=0.025)
    assert row["n"].is_integer()
    assert not row["note"]
    *search, confirmation = map(client.get, found.attrs["experiments"])
    assert {one.spec["seed"] for one in search} == {1} != {confirmation.spec["seed"]}
    assert confirmation.summary().correct[0] == row["correct"] == pytest.approx(0.8, abs=6 * row["correct_se"])


def test_each_combination_of_the_other_axes_gets_its_own_best_value(local):
    found = local.tune(valley(), "x", lowest="reward")
    assert found.centre.tolist() == [0.123, 0.7]
    assert found.x.tolist() == pytest.approx([0.123, 0.7], abs=2e-4)
    assert found.reward.tolist() == pytest.approx([0.1, 0.1])


def test_a_best_value_at_an_end_is_pointed_out(local):
    found = local.tune(valley(), "x", highest="reward")
    assert found.x.tolist() == [0.9, 0]
    assert found.note.str.contains("end of the range").all()


def test_filters_and_an_agent_choose_what_is_played(local):
    agents = [{"policy": "greedy"}, {"policy": "epsilon_greedy", "epsilon": "$e"}]
    spec = valley(agents=agents, grid=valley()["grid"] | {"e": [0.1, 0.2]}, compare={"baseline": "greedy"})
    found = local.tune(spec, "x", target="reward<=0.14", agent="greedy", filters=["centre==0.123"])
    assert found[["agent", "centre", "x"]].values.tolist() == [["greedy", 0.123, pytest.approx(0.323, abs=1.1e-4)]]
    assert found.reward[0] <= 0.14
    assert local.get(found.attrs["experiments"][0]).info().cells == 3
    assert local.tune(spec, "e", lowest="regret", filters=["x==0", "centre==0.7"]).agent.tolist() == ["epsilon_greedy"]


def test_a_filter_on_a_result_is_a_constraint(local):
    found = local.tune(valley(), "x", lowest="reward", filters=["centre==0.123", "average_reward>=0.14", "x>0"])
    assert found.x[0] == 0.5
    found = local.tune(valley(), "x", highest="reward", filters=["centre==0.123", "average_reward<=0.35"])
    assert found.x[0] == pytest.approx(0.623, abs=2e-4)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"grid": {"n": [100, 1000]}}, "outside the range: no value from 100 to 1000 meets it"),
        ({"grid": {"n": [30_000, 40_000]}}, "outside the range: every value"),
        ({"runs": 128}, "too few for a share of 0.8: take at least 500"),
    ],
)
def test_the_command_says_what_is_in_doubt(cli, save, changes, words):
    outcome = cli("tune", save(power(**changes)), "--over", "n", "--target", "correct>=0.8", "--format", "csv")
    [row] = csv.DictReader(outcome.out.splitlines())
    assert words in outcome.err
    assert words in row["note"]


def test_the_table_keeps_the_tuned_value_in_a_column(cli, save):
    out = cli("tune", save(valley()), "--over", "x", "--lowest", "reward", "--filter", "centre==0.7").out
    assert out.splitlines()[-1].split()[:2] == ["greedy", "0.7"]


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({}, {}, "exactly one of"),
        ({}, {"lowest": "reward", "target": "reward<1"}, "exactly one of"),
        ({}, {"target": "reward==0.2"}, "not like wrong<=0.05"),
        ({}, {"target": "reward<nan"}, "not like wrong<=0.05"),
        ({}, {"lowest": "regert"}, "did you mean 'regret'"),
        ({}, {"lowest": "regret", "filters": "centr==1"}, "did you mean 'centre'"),
        ({}, {"lowest": "regret", "filters": "centre==1"}, "no cell"),
        ({}, {"lowest": "regret", "over": "y"}, "no axis 'y'"),
        ({}, {"lowest": "regret", "filters": "x==0"}, "at least two values"),
        ({"grid": {"x": [0, 0.5], "centre": [0, 0.1]}, "zip": [["x", "centre"]]}, {"lowest": "regret"}, "is zipped"),
    ],
)
def test_a_mistake_is_refused_and_leaves_nothing(local, changes, options, words):
    with pytest.raises(banditgrid.QueryError, match=words):
        local.tune(valley(**changes), **{"over": "x", **options})
    assert not local.list()


def searched(goal, function, values, error=0.0, unit=1e-4):
    line = Line([], unit)
    while values:
        line.points = sorted(line.points + [Point(value, function(value), error) for value in values])
        values = goal.next_values(line)
    return goal.answer(line, None), len(line.points)


@pytest.mark.parametrize(("symbol", "value"), [(">=", 37), ("<", 36)])
def test_at_a_jump_the_answer_is_on_the_side_that_meets_the_target(symbol, value):
    answer, tried = searched(Crossing("m", symbol, 0.999), lambda n: float(n >= 37), [1, 1000], unit=1)
    assert (answer.value, answer.notes) == (value, [])
    assert tried < 4 * math.log2(1000)


def test_level_ends_do_not_hide_a_valley():
    answer, _ = searched(Best("m", 1), lambda x: x * x, [-1, 1], error=0.001)
    assert answer.value == 0


def test_differences_within_the_noise_are_pointed_out():
    assert "too few" in searched(Best("m", 1), lambda x: x * x, [-1, 1], error=1)[0].notes[0]
    assert "too few" in searched(Crossing("m", "<", 0.5), lambda x: x, [0, 1], error=1)[0].notes[0]
    assert "more than once" in searched(Crossing("m", "<", 0.5), lambda x: x * x, [-1, 0, 1])[0].notes[0]
