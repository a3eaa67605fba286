import math

import pytest

from tests.plots.support import SURE, SWEEP, TENTHS, TRIANGLES, agent, caption, chosen, coins, rows, texts


def ceilings(figure):
    return [row["ceiling"] for row in rows(figure) if row.get("ceiling") is not None]


def test_each_agent_has_its_line_and_its_name_in_the_legend(plot):
    figure = plot(SURE, metric="regret")
    lines = [[row["value"] for row in rows(figure) if row["series"] == series] for series in (0, 1)]
    assert lines == [list(range(1, 11)), [1] * 10]
    assert texts(figure, "legend-label") == ["stuck", "hopeful"]
    assert texts(figure, "axis-title") == ["Step", "Regret"]


def test_bands_hold_student_s_interval_and_stay_within_a_share(plot):
    figure = plot(SWEEP)
    for row in rows(figure):
        share = row["value"]
        reach = 2.022 * math.sqrt(share * (1 - share) / (40 - 1))
        assert 0 <= row["low"] <= max(0, share - reach) and min(1, share + reach) <= row["high"] <= 1
        assert row["high"] - row["low"] < 3 * reach
    assert "40 runs. Bands are 95% confidence intervals." in caption(figure)


def test_runs_that_all_agree_get_wilson_s_band_or_none(plot):
    for row in rows(plot(SURE, agent="stuck", metric="reward")):
        assert (row["low"], row["high"]) == pytest.approx((0, 1.96**2 / (40 + 1.96**2)), abs=1e-4)
    unbounded = plot(SURE, metric="regret")
    assert {row["high"] for row in rows(unbounded)} == {None}
    assert "The runs are too few for a confidence interval." in caption(unbounded)


def test_exact_curves_have_no_bands(plot):
    figure = plot(TRIANGLES, "curves", filters=["left==0.1", "right==0.2"])
    assert "low" not in rows(figure)[0]
    assert caption(figure) == "greedy, left = 0.1, right = 0.2 · Optimal pulls by step; exact."


def test_the_ceiling_is_what_exploring_leaves(plot):
    assert ceilings(plot(SWEEP)) == pytest.approx([0.95, 0.75])
    assert ceilings(plot(SWEEP, metric="reward")) == []


def test_the_ceiling_counts_every_best_arm(plot):
    spec = coins([0.6, "$other"], agent("explorer", 0.5), grid={"other": [0.3, 0.6]})
    assert ceilings(plot(spec)) == [0.75, 1]


def test_the_ceiling_says_when_it_assumes_one_best_arm(plot):
    drawn = {"family": "gaussian", "mean": {"family": "gaussian", "mean": 0, "std": 1}, "std": 1, "count": 10}
    figure = plot(SWEEP | {"bandit": {"arms": [drawn]}, "grid": {"epsilon": [0.01, 0.1]}})
    assert ceilings(figure) == pytest.approx([0.991, 0.91])
    assert "ceiling with one best arm" in caption(figure)


def test_a_decaying_epsilon_has_no_ceiling(plot):
    spec = coins([0.3, 0.6], agent("fading", 0.5, decay={"schedule": "harmonic", "scale": 2}), method="exact")
    assert ceilings(plot(spec)) == []


def test_lines_that_outnumber_the_colours_are_shared_out_with_agents_side_by_side(plot):
    figure = plot(coins([0.05, "$p"], agent("a"), agent("b", 0.1), grid={"p": TENTHS}))
    assert (chosen(figure)["facet"], figure.notes) == ("p", [])
    assert texts(figure, "legend-label") == ["a", "b"]
    assert len({(row["panel"], row["series"]) for row in rows(figure)}) == 18


def test_what_is_left_out_is_said(plot):
    figure = plot(TRIANGLES, "curves", facet="guess")
    assert figure.notes == ["Shows 16 of 72 cells, evenly spaced; filters choose others."]
    assert figure.notes[0] in caption(figure)


def test_a_long_curve_is_thinned_and_keeps_its_ends(plot):
    figure = plot(SURE | {"steps": 5000}, agent="stuck", metric="regret")
    assert [row["value"] for row in rows(figure)] == [row["step"] for row in rows(figure)]
    assert (rows(figure)[0]["step"], rows(figure)[-1]["step"]) == (1, 5000)
    assert figure.notes == ["Shows 1,000 of 5,000 recorded steps."]


def test_steps_recorded_on_a_log_scale_are_drawn_on_one(plot):
    spec = SURE | {"steps": 1000, "record": {"points": 20, "scale": "log"}}
    assert [chosen(plot(spec, **options))["log"] for options in ({}, {"log": False})] == [True, False]
    assert not chosen(plot(SURE))["log"]
