"""Every error as a problem document (RFC 9457)."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from banditgrid.core.errors import BanditgridError, DataError, Problem, QueryError, SimulationError, SpecError
from banditgrid.core.spec.base import explained, shown
from banditgrid.store.errors import Forbidden, Incompatible, InUse, KeyReused, NotFound, TooManyUnfinished, Unavailable
from banditgrid.store.reading.results import NoSuchTable

MEDIA_TYPE = "application/problem+json"


class BodyTooLarge(SpecError):
    """A spec or a file that is refused before all of it has arrived."""


_STATUSES: dict[type[Exception], int] = {
    Forbidden: 403,
    NotFound: 404,
    NoSuchTable: 404,
    Incompatible: 409,
    InUse: 409,
    BodyTooLarge: 413,
    DataError: 422,
    KeyReused: 422,
    QueryError: 422,
    SimulationError: 422,
    SpecError: 422,
    TooManyUnfinished: 429,
    Unavailable: 503,
}
_RETRY_AFTER_SECONDS = {429: "10", 503: "2"}


class Fault(BaseModel):
    pointer: str = Field(description="A JSON pointer into the spec.")
    detail: str


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault] | None = Field(default=None, description="Each fault of a spec.")


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, errors: Sequence[Problem] = ()
) -> Response:
    faults = [Fault(**error._asdict()) for error in errors] or None
    document = ProblemDocument(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=faults)
    retry = {"Retry-After": _RETRY_AFTER_SECONDS[status]} if status in _RETRY_AFTER_SECONDS else {}
    return Response(document.model_dump_json(exclude_none=True), status, {**retry, **(headers or {})}, MEDIA_TYPE)


def answer_with_problems(app: FastAPI) -> None:
    # Starlette logs the traceback of what only the handler for `Exception` catches.
    for kind in (*_STATUSES, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case SpecError():
            more = f" (and {len(error.problems) - 1} more)" if len(error.problems) > 1 else ""
            return problem(_status(error), f"{error.problems[0]}{more}", errors=error.problems)
        case BanditgridError():
            return problem(_status(error), str(error))
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return problem(422, "; ".join(map(_bad_parameter, error.errors()[:10])))
        case ClientDisconnect():
            return problem(400, "the request ended before its body did")
    return problem(500, "an unexpected error; the server's log has its cause")


def _bad_parameter(fault: Mapping[str, Any]) -> str:
    return f"the parameter {shown(fault['loc'][1])}: {explained(fault)}"


def _status(error: BanditgridError) -> int:
    return next((_STATUSES[kind] for kind in type(error).mro() if kind in _STATUSES), 500)
