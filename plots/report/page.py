"""From an experiment's results to the report's HTML."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jinja2
from markupsafe import Markup

from banditgrid.core.errors import QueryError
from banditgrid.plots.cells import AGENT
from banditgrid.plots.draw import PLOTS, decides, draw
from banditgrid.plots.report import designs, setup
from banditgrid.plots.report.findings import Findings, leaders, listed
from banditgrid.plots.report.numbers import settings
from banditgrid.plots.report.pictures import pictures
from banditgrid.plots.text import brief, plural
from banditgrid.plots.units import unit_of
from banditgrid.plots.view import Kind, View
from banditgrid.store.reading.results import Results
from banditgrid.store.reading.selection import cell_columns, parse_filters

MOST_DESIGNS = 12

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"leaders": leaders, "described": designs.described, "settings": settings}
_TEMPLATES.filters |= {"listed": listed, "brief": brief, "plural": plural}


def report(results: Results, agent: str | None = None, filters: Sequence[str] = ()) -> str:
    """Raises `QueryError` if no finished cell passes `agent` and `filters`."""
    manifest, spec, view = results.manifest, results.experiment.spec, View(agent=agent, filters=filters)
    parse_filters(filters, cell_columns(manifest.grid))
    findings, is_decided = Findings(results, view), decides(manifest)
    terms = setup.Terms.of(spec, is_decided)
    agents = sorted({row.agent for scenario in findings.scenarios for row in scenario.rows})
    template = "decisions.html" if is_decided else "logs.html" if manifest.log else "games.html"
    return _TEMPLATES.get_template(template).render(
        experiment=results.experiment,
        complete=results.complete,
        manifest=manifest,
        selection=", ".join(filter(None, [agent, *filters])),
        terms=terms,
        unit=unit_of(manifest) if manifest.unit else "participant",
        facts=setup.facts(spec, manifest, terms),
        arms=list(setup.arms(spec)),
        findings=findings,
        agents={number: spec["agents"][number] for number in agents[:MOST_DESIGNS]},
        stopping=findings.stopping() if is_decided else [],
        other_agents=len(agents[MOST_DESIGNS:]),
        figures=_figures(results, view, findings),
    )


def _figures(results: Results, view: View, findings: Findings) -> Iterator[tuple[str, str, Markup]]:
    """The title, caption and picture of each plot that the chosen cells have."""
    kinds: list[Kind | None] = [None, "regret", "comparison", "shares"]
    if decides(results.manifest):
        kinds = ["designs", "power", "endings", "shares"]
        if len(findings.cells) <= 2 * len(findings.cells.values(AGENT)):  # the tables say as much as two points do
            kinds.remove("power")
    charts = []
    for kind in kinds:
        with suppress(QueryError):
            charts.append(draw(results, replace(view, kind=kind)).to_dict())
    titles = [PLOTS[chart["usermeta"]["kind"]].title for chart in charts]
    captions = ["".join(chart.pop("title")["subtitle"]) for chart in charts]  # the page can wrap them itself
    return zip(titles, captions, pictures(charts), strict=True)
