"""Commands that look after stored experiments."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, cast

import typer

import banditgrid
from banditgrid.cli import options
from banditgrid.cli.output import note, show, show_json_list
from banditgrid.cli.session import found
from banditgrid.plots.tables.column import PrintedColumn
from banditgrid.store.errors import NotFound

if TYPE_CHECKING:
    from banditgrid.store.models import ExperimentInfo, Status

app = typer.Typer()


@app.command("list")
def list_experiments(
    server: options.Server = None,
    status: Annotated[str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most to list.")] = 20,
    mine: Annotated[bool, typer.Option("--mine", help="Only those of your token.")] = False,
    json: options.Json = False,
) -> None:
    """List experiments, newest first."""
    with banditgrid.Client(server) as client:
        records = client.list(limit, cast("Status | None", status), mine=mine)
    if json:
        show_json_list(records)
    elif records:
        show(_listing(records))
    else:
        note("No experiments")


@app.command()
def status(id: options.Id, server: options.Server = None, json: options.Json = False) -> None:
    """Show how far an experiment has come."""
    from banditgrid.cli.layout import facts, local_time
    from banditgrid.client.progress import duration, percent_done

    with found(id, server) as experiment:
        record = experiment.info()
    pulls = record.progress
    lines = {
        "id": record.id,
        "name": record.name,
        "owner": record.owner,
        "status": record.status,
        "note": record.waiting,
        "error": record.error,
        "done": f"{percent_done(record)} ({pulls.pulls_done:,} of {pulls.pulls_total:,} pulls)",
        "cells": f"{record.cells:,}",
        "origin": record.origin and str(record.origin),
        "seed": str(record.spec["seed"]),
        "created": local_time(record.created_at),
        "started": record.started_at and local_time(record.started_at),
        "finished": record.finished_at and local_time(record.finished_at),
        "played": record.started_at and duration(record.seconds_played),
        "left": record.seconds_left and duration(record.seconds_left),
    }
    show(record.model_dump_json() if json else facts({name: text for name, text in lines.items() if text}))


@app.command()
def cancel(ids: options.Ids, server: options.Server = None) -> None:
    """Stop experiments, and keep their finished cells."""
    with banditgrid.Client(server) as client:
        for experiment in _by_id(client, ids):
            ended = experiment.cancel().status
            note(f"{experiment.id} {'is cancelled' if ended == 'cancelled' else f'had already {ended}'}")


@app.command()
def delete(ids: options.Ids, server: options.Server = None) -> None:
    """Remove experiments with their results."""
    with banditgrid.Client(server) as client:
        for experiment in _by_id(client, ids):
            experiment.delete()
            note(f"{experiment.id} is deleted")


@app.command()
def prune(
    days: Annotated[float, typer.Option(min=0, metavar="N", help="Those that ended more than so many days ago.")],
    server: options.Server = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="Not only yours. For the administrator.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
) -> None:
    """Remove old experiments with their results."""
    from rich.filesize import decimal

    with banditgrid.Client(server) as client:
        records = client.prune(days, everyone=everyone, dry_run=dry_run)
    if records:
        show(_listing(records))
    size = decimal(sum(record.stored_bytes or 0 for record in records))
    note(f"{'Would delete' if dry_run else 'Deleted'} {len(records):,} experiment{'s' * (len(records) != 1)}, {size}")


def _by_id(client: "banditgrid.Client", ids: Sequence[str]) -> list["banditgrid.Experiment"]:
    """All are looked up first, so that one wrong id changes nothing."""
    if "last" in ids:  # a command that is run twice would reach another experiment
        raise NotFound("cancel and delete take an id, not `last`; `banditgrid list` shows the ids")
    return [client.get(id) for id in dict.fromkeys(ids)]


def _listing(records: Sequence["ExperimentInfo"]) -> str:
    from rich.filesize import decimal

    from banditgrid.cli.layout import lay_out, local_time
    from banditgrid.client.progress import percent_done

    owners = [record.owner or "" for record in records]
    columns = [
        PrintedColumn("id", [record.id for record in records], left=True),
        PrintedColumn("status", [record.status for record in records], left=True),
        PrintedColumn("done", [percent_done(record) for record in records]),
        PrintedColumn("cells", [f"{record.cells:,}" for record in records]),
        PrintedColumn("size", [decimal(record.stored_bytes) if record.stored_bytes else "" for record in records]),
        PrintedColumn("created", [local_time(record.created_at) for record in records], left=True),
        *([PrintedColumn("owner", owners, left=True)] if any(owners) else []),
        PrintedColumn("name", [record.name or "" for record in records], left=True),
    ]
    return lay_out(columns)
