"""Where JSON pointers lead in a spec's text, so that an editor can mark its faults."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import yaml
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from banditgrid.api.dependencies import SPEC_BODY, ServiceOf, SpecText, heavy
from banditgrid.core.errors import Location, Problem

router = APIRouter(prefix="/v1", tags=["specs"])


class Place(BaseModel):
    """Lines and columns count from 0."""

    line: int
    start: int
    end: int | None = Field(description="Null if the value goes on past this line.")


@router.post("/places", openapi_extra=SPEC_BODY)
async def find_places(
    request: Request, service: ServiceOf, text: SpecText, pointer: Annotated[list[str], Query(max_length=100)]
) -> list[Place | None]:
    """The place of each `pointer`, or else of the nearest value that holds it; null if there is none."""
    return await heavy(request, lambda: places(text, pointer, service.settings.limits.nesting))


def places(text: bytes, pointers: list[str], nesting: int) -> list[Place | None]:
    # From each pointer itself up to its key at the top level
    holders = [[one.rsplit("/", up)[0] for up in range(min(one.count("/"), nesting + 1))] for one in pointers]
    wanted = {pointer for some in holders for pointer in some}
    found = {}
    with suppress(yaml.YAMLError):  # what comes before a fault of syntax still has its place
        for location, start, end in _values(text, nesting):
            if (pointer := Problem.at(location, "").pointer) in wanted:
                found[pointer] = Place(
                    line=start.line, start=start.column, end=end.column if end.line == start.line else None
                )
    return [next((found[pointer] for pointer in some if pointer in found), None) for some in holders]


@dataclass
class _Open:
    """A list or a mapping whose end has not been read."""

    location: Location
    start: Any
    is_mapping: bool
    length: int = 0
    key: Any = None


def _values(text: bytes, nesting: int) -> Iterator[tuple[Location, Any, Any]]:
    """Each value's location, and the marks of its start (its key's, if it has one) and its end."""
    stack = [_Open((), None, is_mapping=False)]
    for event in yaml.parse(text, yaml.CSafeLoader):
        parent = stack[-1]
        if isinstance(event, yaml.CollectionEndEvent):
            yield stack.pop().location[1:], parent.start, event.end_mark
        elif isinstance(event, yaml.ScalarEvent) and parent.is_mapping and parent.key is None:
            parent.key = event
        elif isinstance(event, yaml.NodeEvent):
            location = (*parent.location, parent.key.value if parent.key else parent.length)
            start = (parent.key or event).start_mark
            parent.key, parent.length = None, parent.length + 1
            if not isinstance(event, yaml.CollectionStartEvent):
                yield location[1:], start, event.end_mark
            elif len(stack) <= nesting:
                stack.append(_Open(location, start, isinstance(event, yaml.MappingStartEvent)))
            else:
                return
