"""Parameter studies, the arms, the spread of regret and paired differences."""

import pytest

from tests.plots.support import SURE, SWEEP, agent, caption, chosen, coins, rows, texts

# With arms that pay 0 and 1, an agent that has found arm 1 earns 1 - epsilon / 2 a step.
DOUBLING = [1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2]
STUDY = coins(
    [0, 1],
    agent("explorer", "$epsilon", initial=[0, 1]),
    agent("optimist", initial="$guess", ties="first"),
    agent("stuck", ties="first"),
    method="exact",
    grid={"epsilon": DOUBLING, "guess": [0.5, 1, 2, 4]},
)


def layers(figure, mark):
    return [layer["data"]["values"] for layer in figure.to_dict()["layer"] if layer["mark"]["type"] == mark]


def test_a_study_sets_each_agent_against_its_own_parameter(plot):
    figure = plot(STUDY)
    assert [chosen(figure)[key] for key in ("kind", "metric", "log")] == ["study", "average_reward", True]
    explorer, optimist = ([row for row in rows(figure) if row["series"] == series] for series in (0, 1))
    assert [row["x"] for row in explorer] == DOUBLING
    assert [row["value"] for row in explorer] == pytest.approx([1 - epsilon / 2 for epsilon in DOUBLING])
    assert [row["value"] for row in optimist] == pytest.approx([0.9] * 4)
    assert texts(figure, "legend-label") == ["explorer (epsilon)", "optimist (guess)", "stuck"]
    assert texts(figure, "axis-label")[:8] == ["1/32", "1/16", "1/8", "1/4", "1/2", "1", "2", "4"]


def test_an_agent_without_a_parameter_is_a_level(plot):
    figure = plot(STUDY)
    assert [(row["series"], row["level"]) for row in rows(figure) if row["level"] is not None] == [(2, 0)]
    assert figure.notes == []


def test_the_axis_across_never_mixes_a_parameter_with_the_bandit(plot):
    grid = {"epsilon": DOUBLING, "p": [0.2, 0.4]}
    figure = plot(coins([0.1, "$p"], agent("explorer", "$epsilon"), agent("plain"), grid=grid), "study")
    assert texts(figure, "axis-title") == ["epsilon", "Average reward"]


def test_with_no_parameter_a_study_is_a_row_for_each_agent(plot):
    assert [row["value"] for row in rows(plot(SURE, "study"))] == pytest.approx([0, 0.9])


def test_precision_shows_its_own_metric_and_the_runs_that_it_took(plot):
    spec = SWEEP | {"runs": 10**6, "precision": {"metric": "regret", "se": 1}}  # regret is at most 3 here
    assert chosen(plot(spec))["metric"] == "regret"
    assert [row["value"] for row in rows(plot(spec, metric="runs"))] == [1024] * 3


def test_the_arms_show_their_means_and_the_pulls_of_one_run(plot):
    figure = plot(SURE, "arms", agent="hopeful")
    [pulls], [means] = layers(figure, "circle"), layers(figure, "line")
    assert [(row["step"], round(row["x"]), row["reward"]) for row in pulls] == [
        (1, 0, 0),
        *((step, 1, 1) for step in range(2, 11)),
    ]
    assert {(row["arm"], row["reward"]) for row in means} == {(0, 0), (1, 1)}
    assert texts(figure, "axis-label")[:2] == ["0 1", "1 9"]


def test_bars_are_as_wide_as_each_reward_is_likely(plot):
    figure = plot(coins([0.25, 0.5], agent("a"), steps=4000), "arms")
    (none, one), _ = layers(figure, "rule")
    assert (one["x2"] - one["x"]) / (none["x2"] - none["x"]) == pytest.approx(1 / 3, abs=0.06)
    assert figure.notes == ["The dots are 1,000 of the pulls, evenly spaced in time."]


def test_a_violin_is_widest_at_the_mean_and_a_mean_that_changes_is_followed(plot):
    before, after = ({"family": "gaussian", "mean": [3, mean], "std": 0.5} for mean in (0, 6))
    bandit = {"arms": [before], "changes": [{"at": 1001, "arms": [after]}]}
    figure = plot(coins(None, agent("a"), steps=2000, bandit=bandit), "arms")
    assert max(layers(figure, "area")[0], key=lambda row: row["x2"])["reward"] == pytest.approx(3, abs=0.25)
    [means] = layers(figure, "line")
    assert {(row["x"] > 1, row["reward"]) for row in means if row["arm"] == 1} == {(False, 0), (True, 6)}


def test_the_spread_of_regret_has_a_row_for_each_cell(plot):
    figure = plot(SURE, "regret")
    for row, regret in zip(rows(figure), [10, 1], strict=True):
        assert [row[name] for name in ("p5", "p50", "mean", "p95", "p99")] == pytest.approx([regret] * 5, rel=0.02)
    assert texts(figure, "legend-label") == ["5th to 95th percentile", "median", "mean", "99th percentile"]


def test_paired_differences_name_the_baseline(plot):
    figure = plot(SURE, "comparison")
    assert [(row["low"], row["value"], row["high"]) for row in rows(figure)] == [(None, -9, None)]
    assert texts(figure, "axis-title") == ["Regret: difference from stuck"]
    assert "-9" in texts(figure, "mark")[0]
    assert caption(figure).startswith("hopeful · Paired differences from stuck after 10 steps.")


def test_a_narrow_figure_breaks_its_labels_and_cuts_none(plot):
    spec = SWEEP | {"agents": [agent("an explorer with a long name", "$epsilon"), agent("stuck")]}
    labels = [" ".join(text.split()) for text in texts(plot(spec, "regret", width=280), "axis-label")]
    assert {f"an explorer with a long name, epsilon = {value}" for value in (0, 0.1, 0.5)} <= set(labels)
