"""Where JSON pointers lead in a spec's text, so that its faults can be marked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from banditgrid.core.errors import Location, json_pointer


@dataclass(frozen=True)
class Place:
    """Lines and columns count from 0. `end` is null if the value goes on past this line."""

    line: int
    start: int
    end: int | None


def places(text: bytes, pointers: list[str], nesting: int) -> list[Place | None]:
    """The place of each pointer, or else of the nearest value that holds it."""
    # From each pointer itself up to its key at the top level
    holders = [[one.rsplit("/", up)[0] for up in range(min(one.count("/"), nesting + 1))] for one in pointers]
    wanted = {pointer for some in holders for pointer in some}
    found: dict[str, Place] = {}
    with suppress(yaml.YAMLError):  # what comes before a fault of syntax still has its place
        for location, start, end in _values(text, nesting) if wanted else ():
            if (pointer := json_pointer(location)) in wanted:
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
    """Each value's location, start and end. It starts with its key, unless it is a scalar on a later line."""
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
                below = isinstance(event, yaml.ScalarEvent) and event.value and event.start_mark.line > start.line  # type: ignore[union-attr]
                yield location[1:], event.start_mark if below else start, event.end_mark
            elif len(stack) <= nesting:
                stack.append(_Open(location, start, isinstance(event, yaml.MappingStartEvent)))
            else:
                return
