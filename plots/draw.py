"""From an experiment's results and a view to a figure."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from banditgrid.core.errors import QueryError
from banditgrid.core.results.manifest import Manifest
from banditgrid.plots import arms, curves, decisions, heatmap, intervals, stacks, study
from banditgrid.plots.cells import Cells
from banditgrid.plots.chart import CONFIG, Drawing, wrapped
from banditgrid.plots.figure import Figure
from banditgrid.plots.reading import metrics_of
from banditgrid.plots.text import Metric, shortened
from banditgrid.plots.view import Kind, View, check_choice
from banditgrid.store.results import Results
from banditgrid.store.selection import parse_filters, select_cells

OPTIONS = ("metric", "x", "y", "facet", "run", "log")


@dataclass(frozen=True)
class Plot:
    title: str
    draw: Callable[[Results, View, Metric, Cells], Drawing]
    options: Sequence[str]
    table: str
    usual: str = "optimal"

    def usual_metric(self, manifest: Manifest) -> str:
        return "correct" if decides(manifest) and self.table != "comparison" else self.usual

    def metrics(self, manifest: Manifest) -> dict[str, Metric]:
        if "metric" not in self.options:
            return {}
        metrics = metrics_of(manifest, "curves" if self.table == "curves" else "summary")
        if self.table == "comparison":
            return {name: metrics[name] for name in manifest.compared}
        with_runs = self.table == "summary" and manifest.precision is not None
        return {name: metric for name, metric in metrics.items() if name != "runs" or with_runs}


PLOTS: dict[Kind, Plot] = {
    "designs": Plot("Designs side by side", decisions.designs, [], "summary"),
    "endings": Plot("How runs end", stacks.endings, [], "curves"),
    "power": Plot("Power", decisions.power, ["x", "facet", "log"], "summary"),
    "shares": Plot("Shares over time", stacks.shares, [], "shares"),
    "curves": Plot("Learning curves", curves.draw, ["metric", "facet", "log"], "curves"),
    "heatmap": Plot("Heat map", heatmap.draw, ["metric", "x", "y", "facet"], "summary"),
    "study": Plot("Parameter study", study.draw, ["metric", "x", "facet", "log"], "summary", "average_reward"),
    "arms": Plot("Arms", arms.draw, ["run"], "arms"),
    "regret": Plot("Spread of regret", intervals.regret, [], "summary"),
    "comparison": Plot("Paired differences", intervals.comparison, ["metric"], "comparison", "regret"),
}


def decides(manifest: Manifest) -> bool:
    """Whether its runs end in a decision."""
    return "correct" in manifest.tables["summary"].values


def obstacle(kind: Kind, results: Results) -> str | None:
    """Why an experiment has no plot of this kind."""
    manifest = results.manifest
    if kind in ("designs", "endings", "power") and not decides(manifest):
        return "its runs end in no decision; add `looks`, and a `stop` to each agent"
    if kind == "shares" and "shares" not in manifest.tables:
        return "the spec records no shares; add `record: {shares: true}`"
    if kind == "arms" and "looks" in results.experiment.spec:
        return "a trial plays no single pulls; see the shares plot, or replay a run"
    if kind in ("arms", "regret") and manifest.exact:
        return "an exact experiment plays no runs; simulate it to see them"
    if kind == "comparison" and "comparison" not in manifest.tables:
        return "the spec asks for no comparison; add `compare: {baseline: AGENT}`"
    if kind == "heatmap" and all(len(manifest.grid.axes_of(agent)) < 2 for agent in range(len(manifest.grid.agents))):
        return "no agent's cells have two axes"
    return None


def draw(results: Results, view: View) -> Figure:
    """Raises `QueryError` for a view that this experiment cannot show."""
    manifest = results.manifest
    parse_filters(view.filters, {column for table in manifest.tables for column in manifest.columns(table)})
    cells = Cells(manifest, select_cells(manifest.grid, view.agent, view.filters))
    if len(cells) == 0:
        raise QueryError("no cell passes these filters")
    kind = view.kind or _fitting_kind(cells, view)
    plot = PLOTS[kind]
    _check(kind, results, view, cells)
    metric = "correct" if kind == "power" else view.metric or manifest.precision or plot.usual_metric(manifest)
    drawing = plot.draw(results, view, metrics_of(manifest, "summary")[metric], cells)

    notes = list(drawing.left_out)
    if not results.complete:
        notes.insert(0, f"Incomplete: the experiment is {results.experiment.status}, and only finished cells show.")
    title = shortened(results.experiment.name or plot.title, 160)
    paragraphs = [" · ".join(filter(None, [drawing.shared, drawing.caption])), " ".join(notes)]
    return Figure(
        {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "description": " ".join([f"{title}.", drawing.caption, *notes]),
            "title": {
                "text": wrapped(title, view.width, 19),
                "subtitle": [line for text in paragraphs for line in wrapped(text, view.width, 12)],
            },
            "config": CONFIG,
            "usermeta": {"kind": kind, "metric": metric, "notes": notes, **drawing.chosen},
            **drawing.chart,
        }
    )


def _fitting_kind(cells: Cells, view: View) -> Kind:
    if view.run:
        return "arms"
    if view.y or (view.log is None and _suits_heatmap(cells, view)):
        return "heatmap"
    if decides(cells.manifest) and len(cells) <= decisions.MOST_ROWS and not _options_given(view):
        return "designs"
    swept = {tuple(own.varying_axes) for _, own, _ in cells.by_agent()} - {()}
    has_curves = len(cells.manifest.steps) > 1 and view.metric in (None, *PLOTS["curves"].metrics(cells.manifest))
    is_sweep = len(swept) > 1 or any(len(cells.values(axis)) > 12 for axis in cells.varying_axes)
    return "study" if view.x or (is_sweep and len(cells) > 8) or not has_curves else "curves"


def _suits_heatmap(cells: Cells, view: View) -> bool:
    axes = None if view.x else heatmap.widest_axes(cells)
    return axes is not None and view.facet not in axes and all(len(cells.values(axis)) >= 5 for axis in axes)


def _options_given(view: View) -> list[str]:
    return [option for option in OPTIONS if getattr(view, option) != getattr(View, option)]


def _check(kind: Kind, results: Results, view: View, cells: Cells) -> None:
    plot, manifest = PLOTS[kind], cells.manifest
    if reason := obstacle(kind, results):
        raise QueryError(f"there is no {kind} plot: {reason}")
    choices: dict[str, Iterable[str]] = {
        "metric": plot.metrics(manifest),
        "x": manifest.grid.axes,
        "y": manifest.grid.axes,
        "facet": cells.dimensions,
    }
    for option in _options_given(view):
        if option not in plot.options:
            raise QueryError(
                f"the {kind} plot takes no `{option}`; it takes {', '.join(['agent', 'filters', *plot.options])}"
            )
        if option in choices:
            check_choice(option, getattr(view, option), list(choices[option]))
