"""Where the command's words go: results to standard output or a file, and all else to standard error."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast, get_args

from banditgrid.client.files import replace_file
from banditgrid.client.terminal import printable, printable_lines
from banditgrid.core.errors import BanditgridError

if TYPE_CHECKING:
    from pydantic import BaseModel

Format = Literal["table", "csv", "json", "parquet", "latex", "markdown"]

_FORMATS_OF_SUFFIXES = {"txt": "table", "tex": "latex", "md": "markdown"}
_EXIT_BROKEN_PIPE = 141  # what a shell reports of any program whose reader has left


class Refused(BanditgridError):
    """Options that cannot work, found before any work is done."""


def note(text: str) -> None:
    if sys.stderr:  # without one, `print` would put the note among the results
        with suppress(OSError):  # nobody is listening, which is no reason to stop
            print(printable(text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    write([f"{text}\n".encode()], None)


def show_json_list(records: Iterable["BaseModel"]) -> None:
    show(f"[{','.join(record.model_dump_json() for record in records)}]")


def chosen_format(format: Format | None, output: Path | None) -> Format:
    """Also checks that the results will have somewhere to go."""
    if output is None:
        if format == "parquet" and sys.stdout.isatty():
            raise Refused("Parquet is not for a terminal; add --output FILE")
        return format or "table"
    check_writable(output)
    suffix = output.suffix.lower().removeprefix(".")
    suffix = _FORMATS_OF_SUFFIXES.get(suffix, suffix)
    return format or (cast(Format, suffix) if suffix in get_args(Format) else "csv")


def check_writable(output: Path) -> None:
    if os.path.isdir(output):
        raise Refused(f"cannot write {output}: it is a folder")
    folder = Path(os.path.realpath(output)).parent
    if not _is_stream(output) and not os.path.isdir(folder):
        raise Refused(f"cannot write {output}: there is no folder {folder}")
    needed = [output] if _is_stream(output) else [folder, output]
    if any(os.path.exists(path) and not os.access(path, os.W_OK) for path in needed):
        raise Refused(f"cannot write {output}: permission denied")


def write(pieces: Iterable[bytes], output: Path | None) -> None:
    """A file appears whole or not at all, and one that was there stays until then."""
    try:
        if output is None:
            _to_standard_output(pieces)
        elif _is_stream(output):
            with output.open("wb") as stream:
                stream.writelines(pieces)
        else:
            replace_file(Path(os.path.realpath(output)), pieces)
    except OSError as error:
        if output is None:  # or Python would try again at exit, and report the failure
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(_EXIT_BROKEN_PIPE)
        raise BanditgridError(f"cannot write {output or 'to standard output'}: {error.strerror}") from None


def _is_stream(output: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, which must be written to and never replaced."""
    return os.path.exists(output) and (not output.is_file() or output.parts[1:3] in (("dev", "stdout"), ("dev", "fd")))


def _to_standard_output(pieces: Iterable[bytes]) -> None:
    if sys.stdout.isatty():
        pieces = (printable_lines(piece.decode()).encode() for piece in pieces)
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()
