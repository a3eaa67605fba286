"""What holds for every kind of plot."""

import json

import altair
import pytest

from banditgrid.core.errors import QueryError
from banditgrid.plots.draw import PLOTS
from tests.plots.support import SURE, SWEEP, TENTHS, TRIAL, TRIANGLES, agent, coins, drawn, texts

EVERY_KIND = coins(
    [0.5, "$p"],
    agent("explorer", "$epsilon"),
    agent("plain"),
    grid={"p": [0.2, 0.8], "epsilon": [0.1, 0.2]},
    compare={"baseline": "plain"},
)

# Markup, quotes, and words that mean something to Vega or to JavaScript
NAMES = ["<b>&amp;</b>", "a'\\\"]", "if", "constructor", "datum.value", "datum.label", "a.b[0]", "ε → 0"]


def spec_for(kind):
    return TRIAL if kind in ("designs", "endings", "power", "shares") else EVERY_KIND


@pytest.mark.parametrize("width", [360, 1100])
@pytest.mark.parametrize("kind", PLOTS)
def test_every_kind_has_labelled_axes_and_keeps_to_its_width(plot, kind, width):
    figure = plot(spec_for(kind), kind, width=width)
    assert len(set(texts(figure, "axis-title"))) == {"regret": 1, "comparison": 1, "designs": 0}.get(kind, 2) + (
        kind == "run"
    )
    assert float(drawn(figure).get("width")) <= 1.03 * width


@pytest.mark.parametrize("kind", PLOTS)
def test_every_kind_is_valid_vega_lite(plot, kind):
    assert isinstance(plot(spec_for(kind), kind).to_altair(), altair.TopLevelMixin)


@pytest.mark.parametrize("options", [{}, {"facet": "agent"}, {"kind": "regret"}])
def test_names_stay_text(plot, options):
    spec = coins([0.3, 0.6], *map(agent, NAMES), name="<script>alert(1)</script>")
    assert {*NAMES, spec["name"]} <= set(texts(plot(spec, **options)))


@pytest.mark.parametrize("name", ["if", "constructor"])
def test_a_lone_name_and_an_axis_stay_text(plot, name):
    spec = coins([0.5, f"${name}"], agent(name, "$panel"), name=name, grid={name: TENTHS, "panel": TENTHS})
    assert texts(plot(spec), "axis-title") == [name, "panel"]
    assert texts(plot(spec, x=name, filters=["panel==0.1"]), "axis-title")[0] == name
    assert name in texts(plot(spec, "regret", filters=[f"{name}==0.1", "panel==0.1"]))


def test_long_names_that_differ_at_their_ends_stay_apart(plot):
    labels = texts(plot(coins([0.3, 0.6], *(agent("long " * 30 + end) for end in ("one", "two")))), "legend-label")
    assert [label[-3:] for label in labels] == ["one", "two"]


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<svg"), ("a.pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(plot, tmp_path, name, start):
    plot(SURE).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_json_is_the_chart_itself(plot):
    assert json.loads(plot(SURE).render("json")) == plot(SURE).to_dict()


def test_an_unknown_format_is_refused_and_writes_nothing(plot, tmp_path):
    with pytest.raises(QueryError, match=r"end the name in \.png"):
        plot(SURE).save(tmp_path / "a.jpg")
    with pytest.raises(QueryError, match="format cannot be 'jpg'"):
        plot(SURE).render("jpg")
    assert list(tmp_path.iterdir()) == []


def test_a_notebook_gets_a_sharp_picture_of_the_figure_s_size(plot):
    png, metadata = plot(SURE)._repr_png_()
    assert int.from_bytes(png[16:20]) // 2 == metadata["width"] == int(drawn(plot(SURE)).get("width"))


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (SWEEP, {"kind": "pie"}, "kind cannot be 'pie' here; choose from 'curves'"),
        (SWEEP, {"metric": "regrets"}, "metric cannot be 'regrets'"),
        (SWEEP, {"kind": "heatmap"}, "no agent's cells have two axes"),
        (SWEEP, {"kind": "comparison"}, "add `compare"),
        (SWEEP, {"kind": "endings"}, "its runs end in no decision"),
        (SWEEP, {"kind": "shares"}, "add `record: {shares: true}`"),
        (TRIAL, {"kind": "arms"}, "a trial plays no single pulls"),
        (SWEEP, {"kind": "regret", "facet": "epsilon"}, "the regret plot takes no `facet`"),
        (SWEEP, {"kind": "study", "log": True}, "a logarithmic axis cannot show 0"),
        (SWEEP, {"run": 40}, "there is no run 40"),
        (SWEEP, {"agent": "nobody"}, "unknown agent 'nobody'"),
        (SWEEP, {"filters": ["epsilon>1"]}, "no cell passes"),
        (SWEEP, {"filters": ["step>10"]}, "no recorded step passes"),
        (SWEEP, {"metric": "identified", "filters": ["step==3"]}, "only at the last step"),
        (SWEEP, {"width": 10}, "from 280 to 2400 pixels"),
        (TRIANGLES, {"kind": "arms"}, "an exact experiment plays no runs"),
        (TRIANGLES, {"x": "left", "y": "left"}, "two axes that vary apart"),
        (TRIANGLES, {"x": "lfet"}, "x cannot be 'lfet' here; did you mean 'left'"),
    ],
)
def test_a_view_that_cannot_be_drawn_is_refused_with_the_reason(plot, spec, options, message):
    with pytest.raises(QueryError, match=message):
        plot(spec, **options)
