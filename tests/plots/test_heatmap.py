import pytest

from banditgrid.core.spec.model import validate
from banditgrid.plots.draw import draw
from banditgrid.plots.view import View
from tests.plots.support import SVG, TENTHS, TRIANGLES, agent, chosen, coins, drawn, rows, texts
from tests.support.processes import until


def test_two_wide_axes_make_a_map_with_a_panel_for_the_third(plot):
    figure = plot(TRIANGLES)
    assert [chosen(figure)[key] for key in ("kind", "x", "y")] == ["heatmap", "left", "right"]
    assert {"guess = 0.5", "guess = 1", "left", "right", "Optimal pulls"} <= set(texts(figure))
    assert chosen(figure)["panels"] == [{"agent": "greedy", "filters": [f"guess=={guess}"]} for guess in (0.5, 1)]


def test_every_cell_has_its_own_value_at_the_chosen_step(plot):
    figure = plot(TRIANGLES, metric="reward", filters=["step==1"], x="right", y="left")
    assert len({(row["panel"], row["x"], row["y"]) for row in rows(figure)}) == 2 * 36
    assert all(row["x"] > row["y"] for row in rows(figure))
    assert [row["value"] for row in rows(figure)] == pytest.approx([(row["x"] + row["y"]) / 2 for row in rows(figure)])


def test_every_cell_is_drawn(plot):
    tiles = [
        group for group in drawn(plot(TRIANGLES)).iter(f"{SVG}g") if "mark-rect role-mark" in group.get("class", "")
    ]
    assert [len(panel) for panel in tiles] == [36, 36]


def test_a_filter_on_a_metric_leaves_gaps_in_the_whole_map(plot):
    figure = plot(TRIANGLES, metric="reward", filters=["step==1", "reward<0.18", "guess==1"])
    assert [(row["x"], row["y"]) for row in rows(figure)] == [(0.1, 0.2)]
    assert {"0.8", "0.9"} <= set(texts(figure, "axis-label"))


def test_labels_keep_the_digits_that_tell_values_apart(plot):
    grid = {"epsilon": {"min": 0.001, "max": 0.1, "count": 5, "scale": "log"}, "guess": [1000000.25, 1000000.5]}
    figure = plot(coins([0.3, 0.6], agent("a", "$epsilon", initial="$guess"), grid=grid, method="exact"), "heatmap")
    assert texts(figure, "axis-label") == ["0.001", "0.00316", "0.01", "0.0316", "0.1", "1000000.5", "1000000.25"]


def test_agents_without_the_axes_are_left_out_in_words(plot):
    grid = {"p": TENTHS, "epsilon": TENTHS}
    figure = plot(coins([0.5, "$p"], agent("explorer", "$epsilon"), agent("plain"), grid=grid))
    assert (len(rows(figure)), figure.notes) == (81, ["Leaves out the agents that lack p or epsilon."])


def test_a_huge_map_is_thinned_and_keeps_its_corners(plot):
    axis = {"min": 0, "max": 1, "count": 251}
    figure = plot(TRIANGLES | {"steps": 1, "grid": {"left": axis, "right": axis, "guess": [1]}, "where": []})
    assert 50_000 < len(rows(figure)) <= 60_000
    assert {(0, 0), (0, 1), (1, 0), (1, 1)} <= {(row["x"], row["y"]) for row in rows(figure)}
    assert "of 63,001 cells" in figure.notes[0]


def test_an_unfinished_map_says_so(service):
    axis = {"min": 0, "max": 1, "count": 200}
    spec = coins(["$left", "$right"], agent("a"), grid={"left": axis, "right": axis}, runs=10_000, steps=1000)
    id = service.submit(validate(spec)).id
    until(lambda: service.results(id).page("summary", None, (), 1, None)[0].num_rows, what="a finished cell")
    service.cancel(id)
    figure = draw(service.results(id), View())
    assert 0 < len(rows(figure)) < 40_000
    assert figure.notes == ["Incomplete: the experiment is cancelled, and only finished cells show."]
