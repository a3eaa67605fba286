"""From an experiment's results and a view to a figure."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from banditgrid.core.errors import QueryError
from banditgrid.core.results.manifest import Manifest
from banditgrid.plots.cells import Cells
from banditgrid.plots.chart import CONFIG, MUTED, Chart, Drawing, wrapped
from banditgrid.plots.combined import TABLES, Combined, parts_of
from banditgrid.plots.figure import Figure
from banditgrid.plots.kinds import arms, curves, decisions, heatmap, intervals, run, stacks, study
from banditgrid.plots.reading import metrics_of
from banditgrid.plots.restyling import channels, customise, parts
from banditgrid.plots.selecting import filtered_first, selection
from banditgrid.plots.text import Metric, shortened
from banditgrid.plots.view import Kind, View, check_choice
from banditgrid.store.reading.results import Results

OPTIONS = ("metric", "x", "y", "facet", "run", "log", "log_y", "percentiles", "lai_robbins")
_OF_REGRET = ("percentiles", "lai_robbins")
_STACKED_HEIGHT = 230


@dataclass(frozen=True)
class Plot:
    title: str
    draw: Callable[[Results, View, Metric, Cells], Drawing]
    options: Sequence[str]
    table: str
    usual: str = "optimal"

    def usual_metric(self, manifest: Manifest) -> str:
        if manifest.precision and manifest.precision in self.metrics(manifest):
            return manifest.precision
        if decides(manifest) and self.table != "comparison":
            return "correct"
        if "regret" in manifest.undefined:
            return "average_reward"
        is_about_regret = self.table == "curves" and "regret_p50" in manifest.tables["curves"].values
        return "regret" if is_about_regret else self.usual

    def metrics(self, manifest: Manifest) -> dict[str, Metric]:
        if "metric" not in self.options:
            return {}
        metrics = metrics_of(manifest, "curves" if self.table == "curves" else "summary")
        if self.table == "comparison":
            return {name: metrics[name] for name in manifest.compared if name in metrics}
        with_runs = self.table == "summary" and manifest.precision is not None
        return {name: metric for name, metric in metrics.items() if name != "runs" or with_runs}


PLOTS: dict[Kind, Plot] = {
    "designs": Plot("Designs side by side", decisions.designs, [], "summary"),
    "endings": Plot("How runs end", stacks.endings, [], "curves"),
    "power": Plot("Power", decisions.power, ["x", "facet", "log"], "summary"),
    "shares": Plot("Shares over time", stacks.shares, [], "shares"),
    "curves": Plot("Learning curves", curves.draw, ["metric", "facet", "log", "log_y", *_OF_REGRET], "curves"),
    "heatmap": Plot("Heat map", heatmap.draw, ["metric", "x", "y", "facet"], "summary"),
    "study": Plot("Parameter study", study.draw, ["metric", "x", "facet", "log", "log_y"], "summary", "average_reward"),
    "arms": Plot("Arms", arms.draw, ["run"], "arms"),
    "run": Plot("One run", run.draw, ["run", "log"], "arms"),
    "regret": Plot("Spread of regret", intervals.regret, [], "summary"),
    "comparison": Plot("Paired differences", intervals.comparison, ["metric"], "comparison", "regret"),
}


def decides(manifest: Manifest) -> bool:
    """Whether its runs end in a decision that can be judged."""
    return "correct" in manifest.tables["summary"].values and "correct" not in manifest.undefined


def obstacle(kind: Kind, results: Results) -> str | None:
    """Why an experiment has no plot of this kind."""
    manifest = results.manifest
    if isinstance(results, Combined) and PLOTS[kind].table not in TABLES:
        return "it shows one experiment"
    if kind in ("designs", "endings", "power") and not decides(manifest):
        if "correct" in manifest.undefined:
            return "with a context no one arm is best, so a decision is neither right nor wrong"
        return "its runs end in no decision; add `looks`, and a `stop` to each agent"
    if kind == "shares" and "shares" not in manifest.tables:
        return "the spec records no shares; add `record: {shares: true}`"
    if kind == "arms" and "looks" in results.experiment.spec:
        return "a trial plays no single pulls; see the shares plot, or replay a run"
    if kind in ("arms", "run", "regret") and any(part.manifest.exact for part in parts_of(results)):
        return "an exact experiment plays no runs; simulate it to see them"
    if kind in ("arms", "run", "regret") and "regret" in manifest.undefined:
        return "a log does not say what the other arms would have paid"
    if kind == "comparison" and "comparison" not in manifest.tables:
        return "the spec asks for no comparison; add `compare: {baseline: AGENT}`"
    if kind == "heatmap" and all(len(manifest.grid.axes_of(agent)) < 2 for agent in range(len(manifest.grid.agents))):
        return "no agent's cells have two axes"
    return None


def draw(results: Results, view: View) -> Figure:
    """Raises `QueryError` for a view that this experiment cannot show."""
    cells, of_rows = selection(results, view)
    kind = view.kind or _fitting_kind(cells, view)
    plot = PLOTS[kind]
    _check(kind, results, view, cells)
    if "run" in plot.options:
        cells = filtered_first(cells, view)
    metrics = _metrics(kind, results.manifest, view)
    drawing = _stacked([plot.draw(results, of_rows, metric, cells) for metric in metrics])
    customise(drawing.chart, view)

    notes = list(drawing.left_out)
    if not results.complete:
        notes.insert(0, f"Incomplete: the experiment is {results.experiment.status}, and only finished cells show.")
    notes += dict.fromkeys(part.experiment.log.note for part in parts_of(results) if part.experiment.log)
    title = shortened(results.experiment.name or plot.title if view.title is None else view.title, 160)
    paragraphs = [" · ".join(filter(None, [drawing.shared, drawing.caption])), " ".join(notes)]
    if view.subtitle is not None:
        paragraphs = [shortened(view.subtitle, 1000)]
    heading: Chart = {
        "text": wrapped(title, view.width, 19),
        "subtitle": [line for text in paragraphs for line in wrapped(text, view.width, 12)],
    }
    if not heading["text"]:  # Vega draws no subtitle without a title
        heading = {"text": heading["subtitle"], "fontSize": 12, "fontWeight": "normal", "color": MUTED}
    names = [metric.name for metric in metrics]
    return Figure(
        {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "description": " ".join([f"{title or plot.title}.", drawing.caption, *notes]),
            **({"title": heading} if heading["text"] else {}),
            "config": CONFIG,
            "usermeta": {"kind": kind, "metric": names[0], "metrics": names, "notes": notes, **drawing.chosen},
            **drawing.chart,
        }
    )


def _metrics(kind: Kind, manifest: Manifest, view: View) -> list[Metric]:
    of_regret = [option for option in _OF_REGRET if getattr(view, option)]
    if of_regret and "regret" in manifest.undefined:
        raise QueryError(f"`{of_regret[0]}` goes with regret, which a log does not tell")
    usual = "regret" if of_regret else PLOTS[kind].usual_metric(manifest)
    known, names = metrics_of(manifest, "summary"), ["correct"] if kind == "power" else view.metrics or [usual]
    metrics = [known[name]._replace(log=view.log_y) for name in names]
    if of_regret and not any(metric.is_regret for metric in metrics):
        raise QueryError(f"`{of_regret[0]}` goes with the metric regret")
    return metrics


def _stacked(drawings: Sequence[Drawing]) -> Drawing:
    """One below the other, with one legend of their series."""
    if len(drawings) == 1:
        return drawings[0]
    charts = [drawing.chart for drawing in drawings]
    for panel in (part for chart in charts for part in parts(chart) if "layer" in part):
        if isinstance(panel["height"], int):
            panel["height"] = min(panel["height"], _STACKED_HEIGHT)
    is_measured = any(colour.get("type") == "quantitative" for colour in channels(charts[0], "color"))
    chart = {"vconcat": charts, "resolve": {"scale": {"color": "independent" if is_measured else "shared"}}}
    sentences = [re.split(r"(?<=\.) ", drawing.caption) for drawing in drawings]
    caption = " ".join(dict.fromkeys([*(own[0] for own in sentences), *(one for own in sentences for one in own)]))
    left_out = list(dict.fromkeys(note for drawing in drawings for note in drawing.left_out))
    chosen = {name: value for drawing in reversed(drawings) for name, value in drawing.chosen.items()}
    return Drawing(chart, caption, drawings[0].shared, left_out, chosen)


def _fitting_kind(cells: Cells, view: View) -> Kind:
    if view.run:
        return "arms"
    if view.percentiles or view.lai_robbins is not None:
        return "curves"
    if view.y or (view.log is None and not view.log_y and _suits_heatmap(cells, view)):
        return "heatmap"
    if decides(cells.manifest) and len(cells) <= decisions.MOST_ROWS and not _options_given(view):
        return "designs"
    swept = {tuple(own.varying_axes) for _, own, _ in cells.by_agent()} - {()}
    has_curves = len(cells.manifest.steps) > 1 and set(view.metrics) <= set(PLOTS["curves"].metrics(cells.manifest))
    is_sweep = len(swept) > 1 or any(len(cells.values(axis)) > 12 for axis in cells.varying_axes)
    return "study" if view.x or (is_sweep and len(cells) > 8) or not has_curves else "curves"


def _suits_heatmap(cells: Cells, view: View) -> bool:
    axes = None if view.x else heatmap.widest_axes(cells)
    return axes is not None and view.facet not in axes and all(len(cells.values(axis)) >= 5 for axis in axes)


def _options_given(view: View) -> list[str]:
    return [option for option in OPTIONS if getattr(view, option) not in (getattr(View, option), [], ())]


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
        for value in view.metrics if option == "metric" else [getattr(view, option)] * (option in choices):
            check_choice(option, value, list(choices[option]))
