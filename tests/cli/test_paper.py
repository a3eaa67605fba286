"""Tables and figures for a paper, and comparisons with one cell, through the command and over HTTP."""

import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import banditgrid
from tests.client.support import certain

NAME = r"[a_b] & 5% | <i>*x*</i> \ www.a.b ~$#^{}"


def named(name):
    spec = certain()
    return spec | {"agents": [spec["agents"][0] | {"name": name}, spec["agents"][1]]}


def test_latex_has_errors_and_escapes_names(cli, save, anywhere):
    cli("run", save(named(NAME) | {"name": "A\\b"}), "--metric", "regret", "--filter", "left==0", "-o", "table.tex")
    lines = [" ".join(line.split()) for line in Path("table.tex").read_text().splitlines()]
    assert [line for line in lines if not line.startswith("%")] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"agent & regret \\",
        r"\midrule",
        r"{[}a\_b{]} \& 5\% \textbar{} \textless{}i\textgreater{}{*}x{*}\textless{}/i\textgreater{} \textbackslash{} "
        r"www.a.b \textasciitilde{}\$\#\textasciicircum{}\{\} & $10 \pm {?}$ \\",
        r"last & $0 \pm {?}$ \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_latex_spells_out_what_its_fonts_lack_or_would_join(cli, save):
    text = cli("run", save(named('ε-greedy, Q₀ ≥ 1 --x "!`"')), "--format", "latex").out
    assert r'$\varepsilon$-greedy, Q$_0$ $\geq$ 1 -\/-x \texttt{"}!\textasciigrave{}\texttt{"} ' in text
    assert "% This is wider than a page" in text
    assert "wider" not in cli("results", "last", "--agent", "last", "--metric", "regret", "--format", "latex").out


def test_markdown_gives_names_back_as_text(cli, save):
    cli("run", save(named(NAME)), "-o", "table.md")
    inline = [
        one
        for one in MarkdownIt().enable(["table", "strikethrough"]).parse(Path("table.md").read_text())
        if one.children
    ]
    assert {part.type for one in inline for part in one.children} == {"text"}
    assert {NAME, "average_reward"} <= {one.children[0].content for one in inline}


def test_python_and_http_give_the_commands_tables(cli, save, embedded_api):
    spec = certain(runs=4000, grid={"left": [0.5]}, steps=5000, record={"points": 2})
    with banditgrid.Client(embedded_api.url) as client:
        experiment = client.submit(spec)
        latex, markdown = experiment.to_latex(metrics="regret"), experiment.to_markdown(metrics="regret")
    assert r"$2{,}500" in latex
    for format, text in {"latex": latex, "markdown": markdown}.items():
        query = {"format": format, "metric": "regret"}
        assert embedded_api.http.get(f"/v1/experiments/{experiment.id}/summary", params=query).text == text
        options = ["--server", embedded_api.url, "--format", format, "--metric", "regret"]
        assert cli("results", experiment.id, *options).out == text


def test_a_bad_metric_and_a_long_table_are_refused(cli, save, anywhere):
    assert "did you mean 'regret'" in cli("run", "certain.json", "--metric", "regert", code=2).err
    long = save(certain(steps=3000, record={"every": 1}))
    assert "at most 10,000 rows" in cli("run", long, "--table", "curves", "-o", "a.md", code=1).err
    assert not Path("a.md").exists()


def test_a_plot_takes_several_experiments_and_every_option(cli, save, anywhere):
    first = cli("submit", "certain.json").out.strip()
    cli("submit", save(certain(name="Other")))
    options = ["--metric", "regret", "--metric", "reward", "--log-y", "--no-lai-robbins", "--title", "", "--height", 80]
    cli("plot", first, "last", "--agent", "first", *options, "--y-label", "Up", "-o", "a.json")
    chart = json.loads(Path("a.json").read_text())
    assert [panel["height"] for panel in chart["vconcat"]] == [80, 80] and "subtitle" not in chart["title"]
    assert all(text in json.dumps(chart) for text in ("Certain: first", "Other: first", '"Up "', '"log"'))


GUESSING = {"name": "guess", "policy": "epsilon_greedy", "epsilon": 0, "ties": "first", "initial": "$guess"}


@pytest.mark.parametrize("method", ["simulate", "exact"])
def test_one_cell_of_a_sweep_is_a_baseline(cli, save, method):
    """With `left` 0, a guess of 1 leaves arm 0 after one pull, and a guess of 0 never does. With 1, no pull loses."""
    spec = certain(grid={"left": [0, 1], "guess": [0, 1]}, method=method)
    cli("run", save(spec | {"agents": [GUESSING, spec["agents"][1]]}))
    assert "hold it at one value" in cli("compare", "last", "--baseline", "guess", code=2).err
    assert "no cell at these values" in cli("compare", "last", "--baseline", "guess", "--at", "guess=3", code=2).err
    options = ["--baseline", "guess", "--at", "guess=1", "--filter", "metric==regret"]
    found = json.loads(cli("compare", "last", *options, "--format", "json").out)["items"]
    assert [(row["agent"], row["left"], row["difference"]) for row in found] == [
        ("guess", 0, 9),
        ("guess", 1, 0),
        ("last", 0, -1),
        ("last", 1, 0),
    ]
    assert "each agent less guess at guess = 1" in cli("compare", "last").out
