"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import banditgrid
from banditgrid.cli.output import Format, Refused
from banditgrid.core.results.outcomes import TABLES
from banditgrid.core.spec.limits import Limits

DEFAULT_ROWS = 60


def assignments(option: str, texts: list[str] | None) -> dict[str, Any]:
    """Each NAME=VALUE, with the value read as a spec's would be."""
    from banditgrid.core.spec.documents.parse import parse

    found = {}
    for name, equals, value in (text.partition("=") for text in texts or ()):
        if not equals:
            raise Refused(f"{option} takes NAME=VALUE, not {name!r}")
        found[name.strip()] = parse(value.removeprefix("=").encode(errors="replace"), Limits(), syntax="yaml")
    return found


def _load_policies(files: list[Path] | None) -> list[Path] | None:
    for file in files or ():
        banditgrid.load_policy(file)
    return files


Spec = Annotated[str, Argument(metavar="SPEC", help="A YAML or JSON file, an example's name, or - for standard input.")]
Id = Annotated[str, Argument(metavar="ID", help="An experiment's id, or `last` for your newest.")]
Ids = Annotated[list[str], Argument(metavar="ID...", help="Experiments' ids.")]
Server = Annotated[
    str | None,
    Option(envvar="BANDITGRID_SERVER", metavar="URL", help="Use this server, and not this machine's data folder."),
]
Policies = Annotated[
    list[Path] | None,
    Option(
        "--policy",
        metavar="FILE.py",
        callback=_load_policies,
        help="Run this Python file, and know its policies. Not with --server. Can be repeated.",
    ),
]
Reuse = Annotated[
    str | None, Option(metavar="ID", help="Play only the cells that this experiment lacks, and copy the others.")
]
Table = Annotated[Literal[*TABLES], Option(help="Which results.")]  # type: ignore[valid-type]
Agent = Annotated[str | None, Option(metavar="NAME", help="Only this agent.")]
Filters = Annotated[
    list[str] | None,
    Option("--filter", metavar="TEST", help="Only where a comparison such as 'left==0.4' holds. Can be repeated."),
]
Metrics = Annotated[
    list[str] | None, Option("--metric", metavar="NAME", help="Only this metric, with its error. Can be repeated.")
]
As = Annotated[Format | None, Option("--format", help="By default `table`, or what the name of --output ends in.")]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        readable=False,
        callback=lambda path: None if path == Path("-") else path,
        help="Write here, and not to standard output.",
    ),
]
Rows = Annotated[int, Option(min=1, metavar="N", help="A table with more rows than this prints as a digest.")]
Run = Annotated[int, Option(min=0, metavar="N", help="Which game, counted from 0.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
