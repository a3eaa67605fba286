"""Commands with which the administrator hands out personal tokens."""

from typing import Annotated

import typer

import banditgrid
from banditgrid.cli import options
from banditgrid.cli.output import note, show, show_json_list
from banditgrid.plots.tables.column import PrintedColumn

app = typer.Typer(name="token", help="Create, list and revoke personal tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Whose token it is.")]


@app.command()
def create(
    name: Name,
    server: options.Server = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can read, and change nothing.")] = False,
) -> None:
    """Print a new token."""
    with banditgrid.Client(server) as client:
        show(client.create_token(name, read_only=read_only))
    note(f"It is shown this once. {name} sets BANDITGRID_TOKEN to it")


@app.command("list")
def list_tokens(server: options.Server = None, json: options.Json = False) -> None:
    """List who has a token."""
    from banditgrid.cli.layout import lay_out, local_time

    with banditgrid.Client(server) as client:
        tokens = client.tokens()
    if json:
        show_json_list(tokens)
    elif tokens:
        columns = [
            PrintedColumn("name", [token.name for token in tokens], left=True),
            PrintedColumn("may", ["read" if token.read_only else "read and submit" for token in tokens], left=True),
            PrintedColumn("created", [local_time(token.created_at) for token in tokens], left=True),
        ]
        show(lay_out(columns))
    else:
        note("No tokens")


@app.command()
def revoke(name: Name, server: options.Server = None) -> None:
    """End a token at once. Its experiments stay."""
    with banditgrid.Client(server) as client:
        client.revoke_token(name)
    note(f"The token of {name} is revoked")
