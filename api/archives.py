"""Routes that export and import archives, and check stored cells."""

import tempfile
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from banditgrid.api.dependencies import FILE_BODY, Caller, IdempotencyKey, ServiceOf, StrictQuery, receive_file
from banditgrid.api.pools import Body, Download, pools
from banditgrid.store.models import ExperimentInfo, Verification

router = APIRouter(prefix="/v1", tags=["archives"])

_ZIP = "application/zip"


@router.get("/experiments/{id}/archive", response_class=Response, responses={200: {"content": {_ZIP: {}}}})
async def export_archive(request: Request, service: ServiceOf, id: str) -> Response:
    """One zip of the spec, the tables as Parquet, the dataset and the plug-ins' sources."""

    def begin() -> Body:
        return service.export(id), {"Content-Disposition": f'attachment; filename="{id}.zip"'}

    return Download(pools(request).tables, begin, _ZIP)


@router.post("/archives", status_code=201, openapi_extra=FILE_BODY)
async def import_archive(
    request: Request, response: Response, service: ServiceOf, caller: Caller, idempotency_key: IdempotencyKey = None
) -> ExperimentInfo:
    """Store the archive that is the body as a new experiment. None of its code is run."""
    with tempfile.TemporaryFile() as file:
        await receive_file(request, file, service.settings.limits, "archive_bytes", "bytes of archive")
        experiment = await pools(request).uploads.run(lambda: service.import_archive(file, idempotency_key, caller))
    response.headers["Location"] = f"{request.scope['root_path']}{router.prefix}/experiments/{experiment.id}"
    return experiment


class SampleQuery(StrictQuery):
    cells: int | None = Field(default=None, ge=1, description="By default, some seconds' worth.")


@router.post("/experiments/{id}/samples", status_code=202)
async def play_sample(
    request: Request,
    service: ServiceOf,
    caller: Caller,
    id: str,
    query: Annotated[SampleQuery, Query()],
    idempotency_key: IdempotencyKey = None,
) -> ExperimentInfo:
    """Queue an experiment that plays some of this one's cells again. Read its `verification`, and then delete it."""
    return await pools(request).specs.run(lambda: service.sample(id, query.cells, idempotency_key, caller))


@router.get("/experiments/{id}/verification")
async def read_verification(request: Request, service: ServiceOf, id: str) -> Verification:
    """How a sample that has succeeded compares with the experiment that it was drawn from."""
    return await pools(request).tables.run(lambda: service.verification(id))
