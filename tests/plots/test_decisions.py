"""The plots of trials, on one whose every run is foreseeable."""

import pytest

from tests.plots.support import TRIAL, agent, caption, chosen, coins, rows, texts

WITHOUT_UNIT = TRIAL | {"looks": {"every": 100}}


def heights(figure, panel=0):
    """Each part's size, by time."""
    found = {}
    for row in rows(figure):
        if row["panel"] == panel:
            found.setdefault(row["step"], []).append(pytest.approx(row["top"] - row["bottom"], abs=0.01))
    return found


def test_a_trial_shows_its_designs_side_by_side_in_each_scenario(plot):
    figure = plot(TRIAL)
    assert chosen(figure)["kind"] == "designs"
    assert texts(figure, "axis-label") == [f"p = {p}, {name}" for p in (0, 1) for name in ("rash", "sound", "never")]
    assert {"Right winner", "Wrong winner", "Days until the stop", "Regret"} <= set(texts(figure))
    right, wrong, days, regret = ([row["value"] for row in rows(figure) if row["panel"] == one] for one in range(4))
    assert (right, wrong, days) == ([0, 0, 0, 1, 1, 0], [1, 0, 0, 0, 0, 0], [1, 5, 5, 1, 1, 5])
    assert regret == pytest.approx([0, 0, 0, 50, 50, 250], rel=0.03)


def test_runs_are_going_until_they_end_with_a_winner_or_with_none(plot):
    figure = plot(TRIAL, "endings")
    assert texts(figure, "legend-label") == ["right winner", "wrong winner", "no winner", "still going"]
    assert heights(figure, 0) == {day: [0, 1, 0, 0] for day in range(6)}
    assert heights(figure, 4) == {day: [1, 0, 0, 0] for day in range(6)}
    assert heights(figure, 5) == {day: [0, 0, 0, 1] for day in range(5)} | {5: [0, 0, 1, 0]}


def test_a_filter_on_the_step_leaves_the_time_before_it_blank(plot):
    assert list(heights(plot(TRIAL, "endings", filters=["step>=400"]))) == [3, 4, 5]


def test_shares_are_even_until_the_winner_gets_all(plot):
    figure = plot(TRIAL, "shares", agent="sound", filters=["p==1"])
    assert texts(figure, "legend-label") == ["old", "new"]
    assert heights(figure) == {0: [0.5, 0.5], 1: [0.5, 0.5]} | {day: [0, 1] for day in range(2, 6)}


def test_the_shares_of_many_arms_are_lumped_but_for_the_most_pulled(plot):
    figure = plot(coins([0.5] * 9 + [1], agent("a", initial=[0] * 9 + [1]), record={"shares": True}), "shares")
    assert texts(figure, "legend-label")[-2:] == ["arm 9", "3 more"]
    assert heights(figure)[10] == [0] * 6 + [1, 0]


def test_power_goes_by_the_effect_or_else_by_time(plot):
    by_effect, by_time = plot(TRIAL, "power", agent="sound"), plot(TRIAL, "power", filters=["p==1"])
    assert [(row["x"], row["value"]) for row in rows(by_effect)] == [(0, 0), (1, 1)]
    assert (texts(by_effect, "axis-title"), texts(by_time, "axis-title")) == (["p", "Power"], ["Day", "Power"])


def test_time_is_in_the_unit_if_there_is_one(plot):
    for spec, title, last in [(TRIAL, "Day", 5), (WITHOUT_UNIT, "Step", 500)]:
        assert rows(plot(spec, "curves"))[-1]["step"] == last
        median = plot(spec, "study", metric="size_p50", agent="never")
        assert texts(median, "axis-title")[1] == f"Median {title.lower()}s until the stop"
        assert [row["value"] for row in rows(median)] == [last] * 2
        assert f"at {title.lower()} {last};" in caption(median)


def test_cells_of_different_lengths_each_reach_their_own_end(plot):
    spec = TRIAL | {"steps": "$n", "grid": {"p": [1], "n": [200, 500]}}
    assert [max(heights(plot(spec, "endings", agent="never"), panel)) for panel in (0, 1)] == [2, 5]
    figure = plot(spec, "power", agent="sound")
    assert texts(figure, "axis-title")[0] == "n" and "at the end" in caption(figure)


def test_a_plot_shows_the_metric_of_precision_only_if_it_can(plot):
    spec = TRIAL | {"precision": {"metric": "lift_bias", "se": 0.01}}
    shown = [chosen(plot(spec, kind))["metric"] for kind in ("study", "curves", "comparison")]
    assert shown == ["lift_bias", "correct", "regret"]


def test_a_mean_over_no_runs_is_written_as_none(plot):
    assert "none" in texts(plot(TRIAL, "study", metric="lift_bias", agent="never", filters=["p==1"]))
