"""Routes that submit, follow, stop and remove experiments."""

import asyncio
from collections.abc import AsyncIterable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from fastapi.sse import EventSourceResponse
from pydantic import Field

from banditgrid.api.dependencies import SPEC_BODY, Caller, IdempotencyKey, ServiceOf, SpecOf, SpecText, StrictQuery
from banditgrid.api.pools import pools
from banditgrid.core.spec.documents.parse import decoded
from banditgrid.store.errors import NotFound
from banditgrid.store.experiments import Owned
from banditgrid.store.models import ExperimentInfo, ExperimentList, State, Status

MAX_WAIT_SECONDS = 600

router = APIRouter(prefix="/v1/experiments", tags=["experiments"])


@router.post("", status_code=202, openapi_extra=SPEC_BODY)
async def submit(
    request: Request,
    response: Response,
    service: ServiceOf,
    caller: Caller,
    spec: SpecOf,
    text: SpecText,
    reuse: Annotated[str | None, Query(description="An experiment whose cells need not be played again.")] = None,
    idempotency_key: IdempotencyKey = None,
) -> ExperimentInfo:
    """Check a spec and queue it."""
    experiment = await pools(request).specs.run(
        lambda: service.submit(spec, idempotency_key, caller, text=decoded(text), reuse=reuse)
    )
    response.headers["Location"] = f"{request.scope['root_path']}{router.prefix}/{experiment.id}"
    return experiment


class ListQuery(StrictQuery):
    limit: int = Field(default=50, ge=1, le=1000)
    cursor: str | None = Field(default=None, description="The `next` of the page before.")
    status: Status | None = None
    mine: bool = Field(default=False, description="Only the caller's own.")


@router.get("")
def list_experiments(service: ServiceOf, caller: Caller, query: Annotated[ListQuery, Query()]) -> ExperimentList:
    """Newest first."""
    return service.list(query.limit, query.cursor, query.status, Owned(caller) if query.mine else None)


@router.get("/{id}")
async def get_experiment(
    request: Request,
    service: ServiceOf,
    id: str,
    wait: Annotated[
        float,
        Query(
            ge=0,
            allow_inf_nan=False,
            description=f"Answer as soon as it has ended, or after this many seconds ({MAX_WAIT_SECONDS} at most).",
        ),
    ] = 0,
) -> ExperimentInfo:
    experiment = await run_in_threadpool(service.get, id)
    if experiment.ended or not wait:
        return experiment
    with suppress(TimeoutError):
        async with asyncio.timeout(min(wait, MAX_WAIT_SECONDS)):
            async for _ in request.app.state.watcher.follow(experiment):
                pass
    return await run_in_threadpool(service.get, id)


@router.get("/{id}/spec", response_class=PlainTextResponse)
def get_spec(service: ServiceOf, id: str) -> str:
    """The YAML or JSON that was submitted, with its comments and without defaults."""
    return service.text(id)


def _state(service: ServiceOf, id: str) -> State:
    """A dependency, since a stream that has begun can no longer answer 404."""
    if (state := service.states([id]).get(id)) is None:
        raise NotFound.experiment(id)
    return state


@router.get("/{id}/events", response_class=EventSourceResponse)
async def follow_experiment(request: Request, first: Annotated[State, Depends(_state)]) -> AsyncIterable[State]:
    """Server-sent events: the present state, then each change until the experiment ends."""
    async for state in request.app.state.watcher.follow(first):
        yield state


@router.post("/{id}/cancel")
def cancel(service: ServiceOf, caller: Caller, id: str) -> ExperimentInfo:
    """Stop an experiment and keep its finished cells. One that has ended stays as it is."""
    return service.cancel(id, caller)


@router.post("/{id}/resume")
def resume(service: ServiceOf, caller: Caller, id: str) -> ExperimentInfo:
    """Go on with a cancelled or failed experiment from where it stopped."""
    return service.resume(id, caller)


@router.delete("/{id}", status_code=204)
def delete(service: ServiceOf, caller: Caller, id: str) -> None:
    """Stop an experiment, and remove it with its results."""
    service.delete(id, caller)
