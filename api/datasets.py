"""Routes that upload, list and remove users' tables."""

import tempfile
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from banditgrid.api.dependencies import FILE_BODY, Caller, ServiceOf, StrictQuery, receive_file
from banditgrid.api.pools import pools
from banditgrid.store.models import DatasetInfo, DatasetList

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


class UploadQuery(StrictQuery):
    name: str | None = Field(default=None, description="For lists, such as the file's name.")


@router.post("", status_code=201, openapi_extra=FILE_BODY)
async def upload_dataset(
    request: Request, response: Response, service: ServiceOf, caller: Caller, query: Annotated[UploadQuery, Query()]
) -> DatasetInfo:
    """Store the CSV or Parquet file that is the body. The same file gives the same dataset again."""
    limits = service.settings.limits
    with tempfile.TemporaryFile() as file:
        await receive_file(request, file, limits, "dataset_bytes", "bytes of data")
        dataset = await pools(request).uploads.run(lambda: service.datasets.add(file, query.name, caller, limits))
    response.headers["Location"] = f"{request.scope['root_path']}{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(service: ServiceOf) -> DatasetList:
    """Newest first."""
    return DatasetList(items=service.datasets.all())


@router.get("/{id}")
def get_dataset(service: ServiceOf, id: str) -> DatasetInfo:
    return service.datasets.get(id)


@router.delete("/{id}", status_code=204)
def delete_dataset(service: ServiceOf, caller: Caller, id: str) -> None:
    """Remove a dataset, unless an experiment uses it."""
    service.datasets.delete(id, caller)
