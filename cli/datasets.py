"""Commands that look after stored datasets."""

from pathlib import Path
from typing import Annotated

import typer

import banditgrid
from banditgrid.cli import options
from banditgrid.cli.output import note, show, show_json_list
from banditgrid.plots.tables.column import PrintedColumn

app = typer.Typer(name="dataset", help="Upload, list and delete your own tables.", no_args_is_help=True)


@app.command()
def upload(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or Parquet.")],
    server: options.Server = None,
    json: options.Json = False,
) -> None:
    """Store a table, and show its id and its columns. `run` does this for a spec's `file`."""
    from banditgrid.cli.layout import facts

    with banditgrid.Client(server) as client:
        dataset = client.upload(file)
    lines = {"id": dataset.id, "rows": f"{dataset.rows:,}"}
    for kind in dict.fromkeys(dataset.types):
        lines[kind] = ", ".join(name for name, own in zip(dataset.columns, dataset.types, strict=True) if own == kind)
    show(dataset.model_dump_json() if json else facts(lines))


@app.command("list")
def list_datasets(server: options.Server = None, json: options.Json = False) -> None:
    """List datasets, newest first."""
    from rich.filesize import decimal

    from banditgrid.cli.layout import lay_out

    with banditgrid.Client(server) as client:
        datasets = client.datasets()
    if json:
        show_json_list(datasets)
    elif datasets:
        columns = [
            PrintedColumn("id", [dataset.id for dataset in datasets], left=True),
            PrintedColumn("rows", [f"{dataset.rows:,}" for dataset in datasets]),
            PrintedColumn("columns", [f"{len(dataset.columns):,}" for dataset in datasets]),
            PrintedColumn("stored", [decimal(dataset.stored_bytes) for dataset in datasets]),
            PrintedColumn("name", [dataset.name or "" for dataset in datasets], left=True),
        ]
        show(lay_out(columns))
    else:
        note("No datasets")


@app.command()
def delete(ids: Annotated[list[str], typer.Argument(metavar="ID...")], server: options.Server = None) -> None:
    """Remove datasets that no experiment uses."""
    with banditgrid.Client(server) as client:
        for id in dict.fromkeys(ids):
            client.delete_dataset(id)
            note(f"{id} is deleted")
