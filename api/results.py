"""Routes that read an experiment's tables and replay its games."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Annotated, Literal

import orjson
from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from pydantic import BaseModel, Field

from banditgrid.api.dependencies import Agent, Filters, ResultsOf, StrictQuery
from banditgrid.api.pools import Body, Download, pools
from banditgrid.core.errors import QueryError
from banditgrid.core.results.outcomes import TABLES
from banditgrid.core.spec.domains import Ints
from banditgrid.plots.selecting import selection
from banditgrid.plots.tables import typeset
from banditgrid.plots.tables.printing import with_metrics
from banditgrid.plots.view import View
from banditgrid.store.reading.export import MEDIA_TYPES, Format, export
from banditgrid.store.reading.results import Results

_SMALL_PAGE = 1000  # rows that take too little memory to wait behind downloads
_MEDIA_TYPES: dict[str, str] = dict([*MEDIA_TYPES.items(), *typeset.MEDIA_TYPES.items()])
_SUFFIXES = {"latex": "tex", "markdown": "md"}

router = APIRouter(prefix="/v1/experiments/{id}", tags=["results"])


class Choice(StrictQuery):
    agent: Agent = None
    filter: Filters


class TableQuery(Choice):
    format: Literal[Format, typeset.Markup] = "json"
    metric: list[str] = Field(default=[], description="Only these measured columns, with their errors.")
    limit: int = Field(default=1000, ge=1, le=100_000, description="Rows in a JSON page.")
    cursor: str | None = Field(default=None, description="The `next` of the JSON page before.")
    partial: bool = Field(default=False, description="Accept a file with cells missing.")
    as_plotted: bool = Field(default=False, description="A filter on an axis keeps the agents that lack it.")


class GameQuery(Choice):
    steps: int | None = Field(default=None, ge=1, description="Only the first steps.")


class TablePage(BaseModel):
    items: list[dict[str, str | float | None]]
    next: str | None = Field(description="The `cursor` of the next page.")
    complete: bool = Field(description="False if cells may be missing, as the experiment had not succeeded.")


class Game(BaseModel):
    """Lists go by step, from step 1. Their inner lists go by arm."""

    agent: str
    axes: dict[str, float]
    run: int
    pulls: list[int]
    rewards: list[float]
    true_means: list[list[float | None]]
    payouts: list[list[float | None]] = Field(description="What each arm would have paid, unless a log does not tell.")
    q: list[list[float | None]]
    n: list[list[float]]
    contexts: list[list[float]] = Field([], description="By step and feature, if there are any features.")


class Trial(BaseModel):
    """A run of a spec with `looks`. Lists go by look, and their inner lists by arm."""

    agent: str
    axes: dict[str, float]
    run: int
    looks: list[int] = Field(description="Their steps.")
    shares: list[list[float]] = Field(description="Of the stretch that ends at the look, like `pulls` and `rewards`.")
    pulls: list[list[float]]
    rewards: list[list[float]] = Field(description="Their sum.")
    true_means: list[list[float]]
    q: list[list[float | None]]
    n: list[list[float]]
    active: list[list[float]] = Field(description="1 until the arm is dropped or the run ends, and then 0.")


def _chosen(results: Results, query: TableQuery) -> tuple[Sequence[str], Ints | None]:
    """The filters, and the cells that they apply to."""
    if not query.as_plotted:
        return query.filter, None
    cells, of_rows = selection(results, View(agent=query.agent, filters=query.filter))
    return of_rows.filters, cells.numbers


def _open_page(results: Results, table: str, query: TableQuery) -> Body:
    filters, cells = _chosen(results, query)
    rows, next_cursor = results.page(table, query.agent, filters, query.limit, query.cursor, cells)
    return export("json", with_metrics(rows.to_reader(), query.metric), next_cursor), {}


def _open_file(results: Results, table: str, query: TableQuery) -> Body:
    rows = with_metrics(results.read(table, query.agent, *_chosen(results, query)), query.metric)
    experiment = results.experiment
    if not (results.complete or query.partial):
        raise HTTPException(409, f"the experiment is {experiment.status}; add partial=true to get its finished cells")
    name = (
        f"{experiment.id}-{table}{'' if results.complete else '-partial'}.{_SUFFIXES.get(query.format, query.format)}"
    )
    if query.format in ("latex", "markdown"):
        pieces = (whole for whole in [typeset.typeset(query.format, rows).encode()])
    else:
        pieces = export(query.format, rows)
    return pieces, {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Banditgrid-Complete": str(results.complete).lower(),
    }


def _table_route(table: str) -> Callable[..., Awaitable[Response]]:
    async def read_table(request: Request, results: ResultsOf, query: Annotated[TableQuery, Query()]) -> Response:
        if query.format != "json" and request.query_params.keys() & {"limit", "cursor"}:
            raise QueryError(f"`limit` and `cursor` page through JSON; {query.format} comes whole")
        if len(request.query_params.getlist("agent")) > 1:
            raise QueryError("`agent` takes one name; leave agents out with filter=agent!=NAME")
        pool, media_type = pools(request).tables, _MEDIA_TYPES[query.format]
        begin = partial(_open_page if query.format == "json" else _open_file, results, table, query)
        if query.format == "json" and query.limit <= _SMALL_PAGE:
            return Response(await pool.run(lambda: b"".join(begin()[0])), media_type=media_type)
        return Download(pool, begin, media_type)

    return read_table


for _table, _kind in TABLES.items():
    router.add_api_route(
        f"/{_table}",
        _table_route(_table),
        name=f"read_{_table}",
        description=_kind.description + (f" A spec asks for it with {_kind.asked_by}." if _kind.asked_by else ""),
        response_model=TablePage,
        responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
    )


@router.get("/runs/{run}", response_model=Game | Trial)
async def replay_run(
    request: Request,
    results: ResultsOf,
    run: Annotated[int, Path(ge=0, description="Runs are numbered from 0.")],
    query: Annotated[GameQuery, Query()],
) -> Response:
    """One game played again, for the one cell that `agent` and `filter` pick."""

    def play() -> Body:
        game = results.game(run, query.agent, query.filter, query.steps)
        return (whole for whole in [orjson.dumps(game, option=orjson.OPT_SERIALIZE_NUMPY)]), {}

    return Download(pools(request).replays, play, "application/json")
