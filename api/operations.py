"""Routes for whoever runs the service: health, workers and metrics."""

from collections.abc import Sequence

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from banditgrid.api.dependencies import ServiceOf
from banditgrid.store.errors import Unavailable
from banditgrid.store.models import Worker

router = APIRouter(tags=["operation"])


class Health(BaseModel):
    status: str = "ok"


class WorkerList(BaseModel):
    items: Sequence[Worker]


@router.get("/healthz")
async def liveness() -> Health:
    """The process answers. Nothing else is asked."""
    return Health()


@router.get("/readyz")
def readiness(service: ServiceOf) -> Health:
    """The database answers, so experiments can be accepted and read."""
    try:
        service.check_ready()
    except Unavailable:
        raise Unavailable("the database is unavailable") from None  # this needs no token, so it names no host
    return Health()


@router.get("/v1/workers")
def list_workers(service: ServiceOf) -> WorkerList:
    """The live workers and their speed."""
    return WorkerList(items=service.workers())


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(request: Request) -> Response:
    """Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)
