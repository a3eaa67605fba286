"""The OpenAPI document, with what FastAPI cannot see from the routes: the spec, the errors and the token."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from banditgrid.api.guards import OPEN_PATHS
from banditgrid.api.problems import MEDIA_TYPE, ProblemDocument
from banditgrid.core.spec.model import Spec

_REFERENCE = "#/components/schemas/{model}"

# FastAPI leaves out its own kind of 422 when a default answer is declared.
ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "A problem document (RFC 9457)",
        "content": {MEDIA_TYPE: {"schema": {"$ref": _REFERENCE.format(model="ProblemDocument")}}},
    }
}


def describe(app: FastAPI, with_token: bool) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    document["servers"] = [{"url": "."}]  # beside this document, wherever a proxy serves it
    _, models = models_json_schema([(Spec, "validation"), (ProblemDocument, "validation")], ref_template=_REFERENCE)
    document["components"]["schemas"] |= models["$defs"]
    if with_token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        for path in document["paths"].keys() & OPEN_PATHS:
            document["paths"][path]["get"]["security"] = []
    return document
