"""Commands that carry an experiment to another store, and check it there."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import banditgrid
from banditgrid.cli import options
from banditgrid.cli.output import Refused, check_writable, note, show, write
from banditgrid.cli.session import command, found, waiting

app = typer.Typer()


@app.command()
def export(
    id: options.Id,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", readable=False, help="A .zip, or - for a pipe.")],
    server: options.Server = None,
    policies: options.Policies = None,
    quiet: options.Quiet = False,
) -> None:
    """Write an experiment with all its results into one file."""
    target = None if output == Path("-") else output
    if target:
        check_writable(target)
    elif sys.stdout.isatty():
        raise Refused("an archive is not for a terminal; give --output a file")
    with found(id, server, quiet) as experiment:
        with waiting(experiment, server):
            pieces = experiment.archive()
        write(pieces, target)
    if target:
        note(f"Wrote {target}")


@app.command("import")
def import_archive(
    file: Annotated[Path, Argument(metavar="FILE", readable=False, help="What `export` wrote.")],
    server: options.Server = None,
) -> None:
    """Store an archive as a new experiment, and print its id."""
    with banditgrid.Client(server) as client:
        experiment = client.import_archive(file)
    show(experiment.id)
    note(f"Nothing was played. To check its results: {command('verify', experiment, server)}")


@app.command()
def verify(
    id: options.Id,
    server: options.Server = None,
    policies: options.Policies = None,
    cells: Annotated[int | None, Option(min=1, metavar="N", help="How many. By default, some seconds' worth.")] = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Play some stored cells again, and compare their bits."""
    with found(id, server, quiet) as experiment:
        outcome = experiment.verify(cells)
        played = f"{outcome.cells:,} of {experiment.info().cells:,} cells were played again"
    verdict = f"all {outcome.values:,} values have the same bits" if outcome else f"{outcome.differing_cells:,} differ"
    if json:
        show(outcome.model_dump_json())
    else:
        show(f"{played}, and {verdict}")
        for example in outcome.examples:
            note(example)
    if not outcome:
        raise typer.Exit(1)
