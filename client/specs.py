"""A spec in any of the forms that users hold one, as plain data whose faults can be traced to their lines."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import yaml

from banditgrid import examples
from banditgrid.client.plain import plain
from banditgrid.core.errors import Problem, SpecError
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.parse import parse

if TYPE_CHECKING:
    from banditgrid.core.spec.model import Spec

SpecLike: TypeAlias = "Mapping[str, Any] | Spec | str | os.PathLike[str]"


@contextmanager
def opened(spec: SpecLike, limits: Limits) -> Iterator[object]:
    """The spec's data. A `SpecError` raised inside the block gains the name of the file and the lines at fault.

    Only the syntax is checked here, since a server may know policies that this machine does not.
    """
    if not isinstance(spec, str | os.PathLike):
        text = json.dumps(plain(spec, limits), separators=(",", ":"))
        yield parse(text.encode(), limits, syntax="json")
        return
    name, content = os.fspath(spec), b""
    try:
        if "\n" in name or (name.startswith("{") and not os.path.exists(name)):
            name, content = "<spec>", name.encode(errors="surrogatepass")
        else:
            content = _read(name, limits)
        yield parse(content, limits, syntax="json" if name.lower().endswith(".json") else "yaml")
    except SpecError as error:
        document = _outline(content) if any(problem.pointer for problem in error.problems) else None
        error.args = ("\n".join(f"{name}{_line(document, problem)}: {problem}" for problem in error.problems),)
        raise


def _read(name: str, limits: Limits) -> bytes:
    if name in examples.names() and not Path(name).is_file():
        return examples.text(name).encode()
    try:
        with open(0 if name == "-" else Path(name).expanduser(), "rb", closefd=name != "-") as file:
            limits.check("body_bytes", os.fstat(file.fileno()).st_size, "bytes of spec")
            return file.read(limits.body_bytes + 1)  # a pipe has no size, and may have no end
    except FileNotFoundError:
        raise SpecError.at((), f"no such file, and not one of the examples: {', '.join(examples.names())}") from None
    except OSError as error:
        raise SpecError.at((), f"cannot be read: {error.strerror}") from None


def _outline(content: bytes) -> yaml.Node | None:
    """Where each value stands. JSON reads as YAML too."""
    try:
        node: yaml.Node | None = yaml.compose(content, yaml.CSafeLoader)
    except yaml.YAMLError:
        return None
    return node


def _line(node: yaml.Node | None, problem: Problem) -> str:
    """The line of as much of the problem's pointer as the file has, as `:LINE`."""
    line = ""
    for escaped in problem.pointer.split("/")[1:]:
        key = escaped.replace("~1", "/").replace("~0", "~")
        if isinstance(node, yaml.MappingNode):
            entries = {str(name.value): (name, value) for name, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            entries = {str(index): (item, item) for index, item in enumerate(node.value)}
        else:
            break
        if key not in entries:
            break
        start, node = entries[key]
        line = f":{start.start_mark.line + 1}"
    return line
