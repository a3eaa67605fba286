"""Routes that help to write a spec: its cost, the places of its faults, its schema and examples."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel

from banditgrid import examples
from banditgrid.api.dependencies import SPEC_BODY, ServiceOf, SpecOf, SpecText
from banditgrid.api.pools import pools
from banditgrid.core.errors import BanditgridError
from banditgrid.core.spec.documents.places import Place, places
from banditgrid.core.spec.model import Spec
from banditgrid.store.models import Estimate

router = APIRouter(prefix="/v1", tags=["specs"])


class ExampleList(BaseModel):
    items: list[str]


class YamlResponse(Response):
    media_type = "application/yaml"


@router.post("/estimates", openapi_extra=SPEC_BODY)
async def estimate(request: Request, service: ServiceOf, spec: SpecOf) -> Estimate:
    """Check a spec and say what it would cost. Nothing runs and nothing is stored."""
    return await pools(request).specs.run(lambda: service.estimate(spec))


@router.post("/places", openapi_extra=SPEC_BODY)
async def find_places(
    request: Request, service: ServiceOf, text: SpecText, pointer: Annotated[list[str], Query(max_length=100)]
) -> list[Place | None]:
    """The place of each `pointer`, or else of the nearest value that holds it; null if there is none."""
    return await pools(request).specs.run(lambda: places(text, pointer, service.settings.limits.nesting))


@router.get("/schema")
def spec_schema() -> dict[str, Any]:
    """The JSON Schema of a spec, for editors."""
    return Spec.model_json_schema()


@router.get("/examples")
def list_examples() -> ExampleList:
    return ExampleList(items=examples.names())


@router.get("/examples/{name}", response_class=YamlResponse)
def get_example(name: str) -> str:
    """An example spec, with its comments."""
    try:
        return examples.text(name)
    except BanditgridError as error:
        raise HTTPException(404, str(error)) from None
