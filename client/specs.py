"""A spec in any of the forms that users hold one, as plain data whose faults can be traced to their lines."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from banditgrid import examples
from banditgrid.client.data import as_file
from banditgrid.client.plain import plain
from banditgrid.core.errors import DataError, SpecError
from banditgrid.core.names import nearest
from banditgrid.core.spec.documents.parse import decoded, parse
from banditgrid.core.spec.documents.places import places
from banditgrid.core.spec.limits import Limits
from banditgrid.store.models import DatasetInfo

if TYPE_CHECKING:
    from banditgrid.core.spec.model import Spec

SpecLike: TypeAlias = "Mapping[str, Any] | Spec | str | os.PathLike[str]"
Upload: TypeAlias = Callable[[IO[bytes], str | None], DatasetInfo]


class _Written(dict[str, object]):
    """Data that remembers its text. Whatever is made from it is a plain dict, which the text would no longer match."""

    def __init__(self, data: Mapping[str, object], text: str) -> None:
        super().__init__(data)
        self.text = text


def text_of(data: object) -> str:
    """What is submitted, and kept with the experiment."""
    return data.text if isinstance(data, _Written) else json.dumps(data, separators=(",", ":"))


@contextmanager
def opened(spec: SpecLike, limits: Limits, upload: Upload | None = None) -> Iterator[object]:
    """The spec's data. A `SpecError` raised inside the block gains the name of the file and the lines at fault.

    With `upload`, its table is stored and named by its id. Only the syntax is checked here, since a server may
    know policies that this machine does not.
    """
    if not isinstance(spec, str | os.PathLike):
        given = spec if isinstance(spec, Mapping) else plain(spec, limits)
        text = json.dumps(plain(_with_dataset(given, Path(), upload), limits), separators=(",", ":"))
        yield parse(text.encode(), limits, syntax="json")
        return
    name, content = os.fspath(spec), b""
    try:
        if "\n" in name or (name.startswith("{") and not os.path.exists(name)):
            name, content = "<spec>", name.encode(errors="surrogatepass")
        else:
            content = _read(name, limits)
        data = parse(content, limits, syntax="json" if name.lower().endswith(".json") else "yaml")
        written = _Written(data, decoded(content)) if isinstance(data, dict) else data
        yield _with_dataset(written, _folder(name), upload)
    except SpecError as error:
        pointers = [problem.pointer for problem in error.problems]
        lines = [f":{place.line + 1}" if place else "" for place in places(content, pointers, limits.nesting)]
        error.args = ("\n".join(f"{name}{line}: {each}" for line, each in zip(lines, error.problems, strict=True)),)
        raise


def _with_dataset(spec: object, folder: Path, upload: Upload | None) -> object:
    """With its table uploaded, and that dataset's `id` in place of `file`."""
    match spec:
        case {"bandit": {"data": {"file": table, **data}, **bandit}, **rest} if upload and not data.get("id"):
            try:
                with as_file(table, folder) as (file, name):
                    return {**rest, "bandit": {**bandit, "data": {**data, "id": upload(file, name).id}}}
            except DataError as error:
                raise SpecError.at(("bandit", "data", "file"), str(error)) from None
    return spec


def _folder(name: str) -> Path:
    """What a spec's paths count from: its own folder, unless it came as text or through a pipe."""
    path = Path(os.path.expanduser(name))
    return path.parent if os.path.isfile(path) and path.parts[1:2] != ("dev",) else Path()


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
