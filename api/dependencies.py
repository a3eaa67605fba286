"""What routes ask for: the service, a spec from the body, an experiment's results and the choice of their rows."""

from collections.abc import AsyncIterator
from typing import IO, Annotated, Any, cast

from fastapi import Depends, Header, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, model_validator

from banditgrid import examples
from banditgrid.api.pools import pools
from banditgrid.api.problems import BodyTooLarge
from banditgrid.core.errors import DataError, SpecError
from banditgrid.core.names import nearest
from banditgrid.core.spec.documents.parse import Syntax, parse
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.literals import shown
from banditgrid.core.spec.model import Spec, validate
from banditgrid.service.service import Service
from banditgrid.store.reading.results import Results

_EXAMPLE = examples.text("testbed")

# Routes read the body themselves, to apply the limits while parsing, so OpenAPI has to be told of it.
SPEC_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            media_type: {"schema": {"$ref": "#/components/schemas/Spec"}, "example": example}
            for media_type, example in [
                ("application/json", parse(_EXAMPLE.encode(), Limits(), syntax="yaml")),
                ("application/yaml", _EXAMPLE),
            ]
        },
    }
}

_FILE = {"schema": {"type": "string", "format": "binary"}}
FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}


class StrictQuery(BaseModel):
    """Refuses unknown parameters, since a mistyped one would give all rows as if they had been chosen."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, given: dict[str, Any]) -> dict[str, Any]:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if unknown := [name for name in given if name not in known]:
            remedy = nearest(unknown[0], known, what="parameters")
            raise HTTPException(422, f"this call has no parameter {shown(unknown[0])}; {remedy}")
        return given


async def _service(request: Request) -> Service:
    return cast(Service, request.app.state.service)


ServiceOf = Annotated[Service, Depends(_service)]


async def _caller(request: Request) -> str | None:
    return cast(str | None, request.state.caller)


Caller = Annotated[str | None, Depends(_caller)]
"""The name of the caller's token; None for the administrator."""


async def limited_body(request: Request, limits: Limits, name: str, what: str) -> AsyncIterator[bytes]:
    """Refused as soon as its header, or else what has arrived, passes the limit `name`."""
    size = 0
    try:
        limits.check(name, int(request.headers.get("content-length", 0)), what)
        async for piece in request.stream():
            limits.check(name, size := size + len(piece), what)
            yield piece
    except SpecError as error:
        raise BodyTooLarge(error.problems) from None


async def receive_file(request: Request, file: IO[bytes], limits: Limits, name: str, what: str) -> None:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise DataError("send the file itself as the body, not a form; with curl, use --data-binary @FILE")
    async for piece in limited_body(request, limits, name, what):
        await run_in_threadpool(file.write, piece)


async def _spec_text(request: Request, service: ServiceOf) -> bytes:
    body = bytearray()
    async for piece in limited_body(request, service.settings.limits, "body_bytes", "bytes of spec"):
        body += piece
    return bytes(body)


SpecText = Annotated[bytes, Depends(_spec_text)]


async def _spec(request: Request, service: ServiceOf, text: SpecText) -> Spec:
    # Whatever is not declared as JSON is YAML, which includes JSON: curl's --data-binary needs no header.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    syntax: Syntax = "json" if media_type.endswith(("/json", "+json")) else "yaml"
    try:
        data = await pools(request).specs.run(lambda: parse(text, service.settings.limits, syntax=syntax))
    except SpecError as error:
        if media_type != "application/x-www-form-urlencoded" or b"\n" in text:
            raise
        raise SpecError.at((), f"{error}; curl's -d drops line breaks, so use --data-binary") from None
    return await pools(request).specs.run(lambda: validate(data))


def _results(id: str, service: ServiceOf) -> Results:
    return service.results(id)


SpecOf = Annotated[Spec, Depends(_spec)]
ResultsOf = Annotated[Results, Depends(_results)]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat with this key gets the first one's experiment."),
]
Agent = Annotated[str | None, Query(description="Only this agent.")]
Filters = Annotated[
    list[str],
    Query(
        alias="filter",
        default_factory=list,
        description="A comparison such as `left==0.4`, with one of `< <= > >= == !=`. All of them must hold.",
    ),
]
