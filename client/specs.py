"""A spec in any of the forms that users hold one, as plain data whose faults can be traced to their lines."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from banditgrid import examples
from banditgrid.client.plain import plain
from banditgrid.core.errors import SpecError
from banditgrid.core.names import nearest
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.parse import parse
from banditgrid.core.spec.places import places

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
        pointers = [problem.pointer for problem in error.problems]
        lines = [f":{place.line + 1}" if place else "" for place in places(content, pointers, limits.nesting)]
        error.args = ("\n".join(f"{name}{line}: {each}" for line, each in zip(lines, error.problems, strict=True)),)
        raise


def _read(name: str, limits: Limits) -> bytes:
    if name in examples.names() and not Path(name).is_file():
        return examples.text(name).encode()
    try:
        with open(0 if name == "-" else Path(name).expanduser(), "rb", closefd=name != "-") as file:
            limits.check("body_bytes", os.fstat(file.fileno()).st_size, "bytes of spec")
            return file.read(limits.body_bytes + 1)  # a pipe has no size, and may have no end
    except FileNotFoundError:
        remedy = nearest(name, examples.names(), what="examples")
        raise SpecError.at((), f"no such file, nor such an example; {remedy}") from None
    except OSError as error:
        raise SpecError.at((), f"cannot be read: {error.strerror}") from None
