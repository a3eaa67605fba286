"""Routes that read an experiment's tables and replay its games."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated

import orjson
from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from banditgrid.api.dependencies import Agent, Filters, ResultsOf, heavy, heavy_stream
from banditgrid.core.errors import QueryError
from banditgrid.store.export import MEDIA_TYPES, Format, export

DEFAULT_PAGE_ROWS = 1000
MAX_PAGE_ROWS = 100_000

_TABLES = {
    "summary": "A row for each cell, at the last step.",
    "curves": "A row for each cell and recorded step.",
    "arms": "Each arm's share of each cell's pulls.",
    "comparison": "Paired differences from the baseline agent, if the spec has `compare`.",
}

router = APIRouter(prefix="/v1/experiments/{id}", tags=["results"])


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
    true_means: list[list[float]]
    payouts: list[list[float]] = Field(description="What each arm would have paid.")
    q: list[list[float | None]]
    n: list[list[float]]


def _table_route(table: str) -> Callable[..., Awaitable[Response]]:
    async def read_table(
        request: Request,
        results: ResultsOf,
        filters: Filters,
        agent: Agent = None,
        format: Format = "json",
        limit: Annotated[
            int | None, Query(ge=1, le=MAX_PAGE_ROWS, description=f"Rows in a JSON page; {DEFAULT_PAGE_ROWS} if unset.")
        ] = None,
        cursor: Annotated[str | None, Query(description="The `next` of the JSON page before.")] = None,
        partial: Annotated[bool, Query(description="Accept a CSV or Parquet file with cells missing.")] = False,
    ) -> Response:
        def open_page() -> tuple[Iterator[bytes], dict[str, str]]:
            rows, next_cursor = results.page(table, agent, filters, limit or DEFAULT_PAGE_ROWS, cursor)
            return export("json", rows.to_reader(), next_cursor), {}

        def open_file() -> tuple[Iterator[bytes], dict[str, str]]:
            if limit or cursor:
                raise QueryError(f"`limit` and `cursor` page through JSON; {format} comes whole")
            rows = results.read(table, agent, filters)
            if not (results.complete or partial):
                status = results.experiment.status
                raise HTTPException(409, f"the experiment is {status}; add partial=true to get its finished cells")
            name = f"{results.experiment.id}-{table}{'' if results.complete else '-partial'}.{format}"
            return export(format, rows), {
                "Content-Disposition": f'attachment; filename="{name}"',
                "Banditgrid-Complete": str(results.complete).lower(),
            }

        pieces, headers = await heavy(request, open_page if format == "json" else open_file)
        return StreamingResponse(heavy_stream(request, pieces), headers=headers, media_type=MEDIA_TYPES[format])

    return read_table


for _table, _description in _TABLES.items():
    router.add_api_route(
        f"/{_table}",
        _table_route(_table),
        name=f"read_{_table}",
        description=_description,
        response_model=TablePage,
        responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
    )


@router.get("/runs/{run}", response_model=Game)
async def replay_run(
    request: Request,
    results: ResultsOf,
    run: Annotated[int, Path(ge=0, description="Runs are numbered from 0.")],
    filters: Filters,
    agent: Agent = None,
    steps: Annotated[int | None, Query(ge=1, description="Only the first steps.")] = None,
) -> Response:
    """One game played again, for the one cell that `agent` and `filter` pick."""

    def play() -> bytes:
        game = results.game(run, agent, filters, steps)
        return orjson.dumps(game, default=lambda strided: strided.copy(), option=orjson.OPT_SERIALIZE_NUMPY)

    return Response(await heavy(request, play), media_type="application/json")
