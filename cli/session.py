"""What the commands that deal with one experiment have in common."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import banditgrid
from banditgrid.cli.output import Format, note, write
from banditgrid.core.errors import BanditgridError
from banditgrid.core.spec.plugins.supplied import loaded_files
from banditgrid.store.errors import NotFound, Unavailable

if TYPE_CHECKING:
    import pyarrow as pa


@contextmanager
def found(id: str, server: str | None, quiet: bool = False) -> Iterator["banditgrid.Experiment"]:
    with banditgrid.Client(server) as client:
        yield client.get(id, progress=not quiet)


def command(verb: str, experiment: "banditgrid.Experiment", server: str | None) -> str:
    """A line for the user to type next."""
    from banditgrid.client.connection import without_password

    where = ["--server", without_password(server)] if server else []
    return shlex.join(["banditgrid", verb, experiment.id, *where, *(f"--policy={file}" for file in loaded_files)])


@contextmanager
def waiting(experiment: "banditgrid.Experiment", server: str | None) -> Iterator[None]:
    """Says how to go on if the block is cut short."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, Unavailable):
        sys.setswitchinterval(1e-4)  # or a thread that is tracing would hold up each step of closing for 5 ms
        if server:
            note(f"The experiment stays on the server. For its results: {command('results', experiment, server)}")
            note(f"To stop it: {command('cancel', experiment, server)}")
        else:
            note(f"Finished work is kept. To go on: {command('resume', experiment, server)}")
        raise


@contextmanager
def delivering(experiment: "banditgrid.Experiment", server: str | None) -> Iterator[None]:
    """Says that nothing is lost if the block fails."""
    try:
        yield
    except NotFound:
        raise
    except BanditgridError as error:
        raise BanditgridError(f"{error}\nthe results are kept: {command('results', experiment, server)}") from None


def deliver(rows: "pa.RecordBatchReader", table: str, format: Format, output: Path | None, most_rows: int) -> None:
    if format == "table":
        from banditgrid.cli.digest import readable
        from banditgrid.cli.layout import width_of

        write([readable(rows, most_rows, width_of(output), table == "summary").encode()], output)
    elif format in ("latex", "markdown"):
        from banditgrid.plots.tables.typeset import typeset

        write([typeset(format, rows).encode()], output)
    else:
        from banditgrid.plots.tables.printing import note_of
        from banditgrid.store.reading.export import export

        write(export(format, rows), output)
        if caveat := note_of(rows.schema):
            note(caveat)
    if output:
        note(f"Wrote {output} ({format})")
