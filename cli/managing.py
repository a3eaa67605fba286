"""Commands that look after stored experiments."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, cast

import typer

import banditgrid
from banditgrid.cli import options
from banditgrid.cli.output import note, show
from banditgrid.cli.session import found

if TYPE_CHECKING:
    from banditgrid.store.models import Status

app = typer.Typer()


@app.command("list")
def list_experiments(
    server: options.Server = None,
    status: Annotated[str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most to list.")] = 20,
    json: options.Json = False,
) -> None:
    """List experiments, newest first."""
    from banditgrid.cli.layout import PrintedColumn, lay_out
    from banditgrid.client.progress import percent_done

    with banditgrid.Client(server) as client:
        records = client.list(limit, cast("Status | None", status))
    if json:
        show(f"[{','.join(record.model_dump_json() for record in records)}]")
    elif records:
        columns = [
            PrintedColumn("id", [record.id for record in records], left=True),
            PrintedColumn("status", [record.status for record in records], left=True),
            PrintedColumn("done", [percent_done(record) for record in records]),
            PrintedColumn("cells", [f"{record.cells:,}" for record in records]),
            PrintedColumn("created", [_local(record.created_at) for record in records], left=True),
            PrintedColumn("name", [record.name or "" for record in records], left=True),
        ]
        show(lay_out(columns))
    else:
        note("No experiments")


@app.command()
def status(id: options.Id, server: options.Server = None, json: options.Json = False) -> None:
    """Show how far an experiment has come."""
    from banditgrid.cli.layout import facts
    from banditgrid.client.progress import percent_done

    with found(id, server) as experiment:
        record = experiment.info()
    pulls = record.progress
    lines = {
        "id": record.id,
        "name": record.name,
        "status": record.status,
        "note": record.waiting,
        "error": record.error,
        "done": f"{percent_done(record)} ({pulls.pulls_done:,} of {pulls.pulls_total:,} pulls)",
        "cells": f"{record.cells:,}",
        "seed": str(record.spec["seed"]),
        "created": _local(record.created_at),
        "started": record.started_at and _local(record.started_at),
        "finished": record.finished_at and _local(record.finished_at),
    }
    show(record.model_dump_json() if json else facts({name: text for name, text in lines.items() if text}))


@app.command()
def cancel(ids: options.Ids, server: options.Server = None) -> None:
    """Stop experiments, and keep their finished cells."""
    with banditgrid.Client(server) as client:
        for experiment in [client.get(id) for id in ids]:
            ended = experiment.cancel().status
            note(f"{experiment.id} {'is cancelled' if ended == 'cancelled' else f'had already {ended}'}")


@app.command()
def delete(ids: options.Ids, server: options.Server = None) -> None:
    """Remove experiments with their results."""
    with banditgrid.Client(server) as client:
        for experiment in [client.get(id) for id in dict.fromkeys(ids)]:  # one wrong id, and nothing is removed
            experiment.delete()
            note(f"{experiment.id} is deleted")


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"
