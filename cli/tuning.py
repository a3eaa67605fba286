"""The command that searches an axis."""

import json
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import banditgrid
from banditgrid.cli import options
from banditgrid.cli.output import chosen_format, note
from banditgrid.cli.session import deliver

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()

_MOST_NOTES = 10


@app.command()
def tune(
    spec: options.Spec,
    over: Annotated[str, Option(metavar="AXIS", help="Search from this axis's lowest value to its highest.")],
    lowest: Annotated[str | None, Option(metavar="METRIC", help="Find where this metric is lowest.")] = None,
    highest: Annotated[str | None, Option(metavar="METRIC", help="Find where it is highest.")] = None,
    target: Annotated[
        str | None, Option(metavar="TEST", help="Find where a comparison such as 'wrong<=0.05' just holds.")
    ] = None,
    server: options.Server = None,
    policies: options.Policies = None,
    agent: options.Agent = None,
    filters: options.Filters = None,
    format: options.As = None,
    output: options.Output = None,
    rows: options.Rows = options.DEFAULT_ROWS,
    quiet: options.Quiet = False,
) -> None:
    """Find an axis's best value, or one that meets a target."""
    import pyarrow as pa

    format = chosen_format(format, output)
    with banditgrid.Client(server) as client:
        goal = {"lowest": lowest, "highest": highest, "target": target}
        found = client.tune(spec, over, **goal, agent=agent, filters=filters or (), progress=not quiet)
    labels = list(found.columns[: list(found.columns).index(over)])
    if not quiet:
        note(f"{len(found.attrs['experiments'])} experiments; the last confirms, with the seed {found.attrs['seed']}")
    described = {"grid": [*labels[1:], over], "method": "exact" if found.runs.isna().all() else "simulate"}
    metadata = {"complete": "true", "spec": json.dumps(described), "tuned": over}
    has_notes = format in ("csv", "json", "parquet") or (format != "table" and (found.note != "").any())
    table = pa.Table.from_pandas(found if has_notes else found.drop(columns="note"), preserve_index=False)
    table = table.replace_schema_metadata({f"banditgrid.{key}": value for key, value in metadata.items()})
    deliver(table.to_reader(), "tuned", format, output, rows)
    _warn(found[found.note != ""], labels)


def _warn(doubtful: "pd.DataFrame", labels: list[str]) -> None:
    for _, row in doubtful.head(_MOST_NOTES).iterrows():
        place = [row["agent"], *(f"{axis} {value:g}" for axis, value in row[labels[1:]].dropna().items())]
        note(f"warning: {', '.join(place)}: {row['note']}")
    if len(doubtful) > _MOST_NOTES:
        note(f"warning: {len(doubtful) - _MOST_NOTES:,} more rows have a note, which --format csv shows")
