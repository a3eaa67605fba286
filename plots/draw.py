"""From an experiment's results and a view to a figure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from banditgrid.core.errors import QueryError
from banditgrid.core.running.plan import Plan
from banditgrid.plots import arms, curves, heatmap, intervals, study
from banditgrid.plots.cells import Cells
from banditgrid.plots.chart import CONFIG, Drawing, wrapped
from banditgrid.plots.figure import Figure
from banditgrid.plots.text import METRICS, shortened
from banditgrid.plots.view import Kind, View, check_choice
from banditgrid.store.results import Results
from banditgrid.store.selection import parse_filters, select_cells

OPTIONS = ("metric", "x", "y", "facet", "run", "log")


@dataclass(frozen=True)
class Plot:
    title: str
    draw: Callable[[Results, View, str, Cells], Drawing]
    options: Sequence[str]
    table: str
    usual_metric: str = "optimal"

    def metrics(self, plan: Plan) -> list[str]:
        if "metric" not in self.options:
            return []
        columns = plan.tables["summary" if self.table == "summary" else "curves"].columns
        with_runs = self.table == "summary" and plan.spec.precision is not None
        return [name for name in METRICS if name in columns and (name != "runs" or with_runs)]


PLOTS: dict[Kind, Plot] = {
    "curves": Plot("Learning curves", curves.draw, ["metric", "facet", "log"], "curves"),
    "heatmap": Plot("Heat map", heatmap.draw, ["metric", "x", "y", "facet"], "summary"),
    "study": Plot("Parameter study", study.draw, ["metric", "x", "facet", "log"], "summary", "average_reward"),
    "arms": Plot("Arms", arms.draw, ["run"], "arms"),
    "regret": Plot("Spread of regret", intervals.regret, [], "summary"),
    "comparison": Plot("Paired differences", intervals.comparison, ["metric"], "comparison", "regret"),
}


def obstacle(kind: Kind, plan: Plan) -> str | None:
    """Why an experiment has no plot of this kind."""
    if kind in ("arms", "regret") and plan.spec.method == "exact":
        return "an exact experiment plays no runs; simulate it to see them"
    if kind == "comparison" and "comparison" not in plan.tables:
        return "the spec asks for no comparison; add `compare: {baseline: AGENT}`"
    if kind == "heatmap" and all(len(plan.grid.axes_of(agent)) < 2 for agent in range(len(plan.grid.agents))):
        return "no agent's cells have two axes"
    return None


def draw(results: Results, view: View) -> Figure:
    """Raises `QueryError` for a view that this experiment cannot show."""
    plan = results.plan
    parse_filters(view.filters, {column for table in plan.tables.values() for column in table.columns})
    cells = Cells(plan, select_cells(plan, view.agent, view.filters))
    if len(cells) == 0:
        raise QueryError("no cell passes these filters")
    kind = view.kind or _fitting_kind(cells, view)
    plot = PLOTS[kind]
    _check(kind, view, cells)
    metric = view.metric or (plan.spec.precision.metric if plan.spec.precision else plot.usual_metric)
    drawing = plot.draw(results, view, metric, cells)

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
    swept = {tuple(own.varying_axes) for _, own, _ in cells.by_agent()} - {()}
    has_curves = len(cells.plan.steps) > 1 and view.metric in (None, *PLOTS["curves"].metrics(cells.plan))
    is_sweep = len(swept) > 1 or any(len(cells.values(axis)) > 12 for axis in cells.varying_axes)
    return "study" if view.x or (is_sweep and len(cells) > 8) or not has_curves else "curves"


def _suits_heatmap(cells: Cells, view: View) -> bool:
    axes = None if view.x else heatmap.widest_axes(cells)
    return axes is not None and view.facet not in axes and all(len(cells.values(axis)) >= 5 for axis in axes)


def _check(kind: Kind, view: View, cells: Cells) -> None:
    plot, plan = PLOTS[kind], cells.plan
    if reason := obstacle(kind, plan):
        raise QueryError(f"there is no {kind} plot: {reason}")
    choices = {"metric": plot.metrics(plan), "x": plan.grid.axes, "y": plan.grid.axes, "facet": cells.dimensions}
    for option in OPTIONS:
        if (value := getattr(view, option)) == getattr(View, option):
            continue
        if option not in plot.options:
            raise QueryError(
                f"the {kind} plot takes no `{option}`; it takes {', '.join(['agent', 'filters', *plot.options])}"
            )
        if option in choices:
            check_choice(option, value, list(choices[option]))
