"""Plots as Vega-Lite, the choices that an experiment offers, and its report."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from banditgrid.api.dependencies import Agent, Filters, ResultsOf, ServiceOf
from banditgrid.api.pools import pools
from banditgrid.plots.combined import MOST_EXPERIMENTS, as_one
from banditgrid.plots.combined import TABLES as COMBINED_TABLES
from banditgrid.plots.draw import PLOTS, draw, obstacle
from banditgrid.plots.report.page import report
from banditgrid.plots.view import MAX_HEIGHT, MAX_WIDTH, MIN_HEIGHT, MIN_WIDTH, Kind, View

router = APIRouter(prefix="/v1/experiments/{id}", tags=["plots"])

MOST_LISTED = 200

Text = Annotated[str | None, Query(description="In place of the usual text. If it is empty, there is none.")]


class PlotChoice(BaseModel):
    kind: Kind
    title: str
    options: list[str] = Field(description="The query parameters that it takes, beside `agent`, `filter` and `width`.")
    metrics: dict[str, str] = Field(description="Each metric that it can show, with its title.")


class AxisChoice(BaseModel):
    name: str
    values: list[float] | None = Field(description=f"Null if there are more than {MOST_LISTED}.")
    min: float
    max: float
    agents: list[str] = Field(description="Those whose cells have this axis.")


class TableLayout(BaseModel):
    columns: list[str]
    keys: list[str] = Field(description="The columns that tell a cell's rows apart.")


class Choices(BaseModel):
    plots: list[PlotChoice]
    agents: list[str]
    axes: list[AxisChoice]
    steps: list[int] | None = Field(description=f"The recorded steps; null if there are more than {MOST_LISTED}.")
    tables: list[str]
    layouts: dict[str, TableLayout] = Field(description="Of each table.")


@router.get("/plots")
def list_plots(results: ResultsOf) -> Choices:
    """The plots that this experiment has, and what they can be asked for."""
    manifest, grid = results.manifest, results.manifest.grid
    return Choices(
        plots=[
            PlotChoice(
                kind=kind,
                title=plot.title,
                options=[*plot.options, *(["with"] if plot.table in COMBINED_TABLES else [])],
                metrics={name: metric.title for name, metric in plot.metrics(manifest).items()},
            )
            for kind, plot in PLOTS.items()
            if obstacle(kind, results) is None
        ],
        agents=list(grid.agents),
        axes=[
            AxisChoice(
                name=name,
                values=sorted(set(values.tolist())) if len(values) <= MOST_LISTED else None,
                min=values.min(),
                max=values.max(),
                agents=[agent for index, agent in enumerate(grid.agents) if name in grid.axes_of(index)],
            )
            for name, values in grid.axes.items()
        ],
        steps=manifest.steps.tolist() if len(manifest.steps) <= MOST_LISTED else None,
        tables=list(manifest.tables),
        layouts={
            name: TableLayout(columns=list(manifest.columns(name)), keys=manifest.keys(name))
            for name in manifest.tables
        },
    )


@router.get("/plot", response_model=dict[str, object])
async def get_plot(
    request: Request,
    service: ServiceOf,
    results: ResultsOf,
    filters: Filters,
    agent: Agent = None,
    kind: Kind | None = None,
    metric: Annotated[list[str] | None, Query(description="Several give a panel each.")] = None,
    others: Annotated[
        list[str] | None,
        Query(alias="with", max_length=MOST_EXPERIMENTS - 1, description="The ids of more experiments to show."),
    ] = None,
    x: Annotated[str | None, Query(description="The axis that runs across.")] = None,
    y: Annotated[str | None, Query(description="The axis that runs up a heat map.")] = None,
    facet: Annotated[str | None, Query(description="An axis, or `agent`: a panel for each of its values.")] = None,
    run: Annotated[int, Query(ge=0, description="The game that a plot of one run shows.")] = 0,
    log: Annotated[bool | None, Query(description="Whether the scale across is logarithmic.")] = None,
    width: Annotated[int, Query(ge=MIN_WIDTH, le=MAX_WIDTH, description="In pixels.")] = View.width,
    height: Annotated[int | None, Query(ge=MIN_HEIGHT, le=MAX_HEIGHT, description="Of one panel.")] = None,
    log_y: Annotated[bool, Query(description="Whether the metric's scale is logarithmic.")] = False,
    percentiles: Annotated[bool, Query(description="Bands of regret go from its 5th to its 95th.")] = False,
    lai_robbins: Annotated[bool | None, Query(description="Whether curves of regret get that bound.")] = None,
    title: Text = None,
    subtitle: Text = None,
    x_label: Text = None,
    y_label: Text = None,
) -> Response:
    """A Vega-Lite chart with its data. Whatever is left out of the query is chosen to fit the experiment."""
    view = View(
        kind, metric, agent, filters, x, y, facet, run, log, width, height,
        log_y, percentiles, lai_robbins, title, subtitle, x_label, y_label,
    )  # fmt: skip

    def drawn() -> bytes:
        return orjson.dumps(draw(as_one([results, *map(service.results, others or ())]), view).to_dict())

    chart = await (pools(request).replays if kind in ("arms", "run") else pools(request).tables).run(drawn)
    return Response(chart, media_type="application/json")


@router.get("/report", response_class=HTMLResponse)
async def get_report(request: Request, results: ResultsOf, filters: Filters, agent: Agent = None) -> str:
    """The findings in plain words, as one page that needs no other file."""
    return await pools(request).tables.run(lambda: report(results, agent, filters))
