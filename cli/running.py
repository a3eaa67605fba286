"""Commands that start from a spec."""

import os
import time
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

import banditgrid
from banditgrid.cli import options
from banditgrid.cli.output import Refused, chosen_format, note, show
from banditgrid.cli.session import command, deliver, delivering, waiting
from banditgrid.client.terminal import printable
from banditgrid.core.errors import QueryError
from banditgrid.core.names import nearest
from banditgrid.core.spec.limits import Limits

app = typer.Typer()


@app.command()
def run(
    spec: options.Spec,
    server: options.Server = None,
    policies: options.Policies = None,
    reuse: options.Reuse = None,
    table: options.Table = "summary",
    agent: options.Agent = None,
    filters: options.Filters = None,
    metrics: options.Metrics = None,
    format: options.As = None,
    output: options.Output = None,
    rows: options.Rows = options.DEFAULT_ROWS,
    quiet: options.Quiet = False,
) -> None:
    """Run a spec and print its results."""
    from banditgrid.client.progress import duration

    format = chosen_format(format, output)
    if output and os.path.isfile(output) and os.path.isfile(spec) and output.samefile(spec):
        raise Refused(f"cannot write {output}: it is the spec")
    with banditgrid.Client(server) as client:
        started = time.monotonic()
        experiment = client.submit(spec, reuse=reuse, progress=not quiet)
        with waiting(experiment, server):
            if not quiet:
                note(f"Experiment {experiment.id}, seed {experiment.spec['seed']}")
                if experiment.origin:
                    note(str(experiment.origin))
            try:
                results = experiment.to_arrow(table, agent, filters or (), metrics=metrics or ())
            except QueryError:  # raised before waiting, so this throws no work away
                experiment.delete()
                raise
        if not quiet:
            note(f"Finished in {duration(time.monotonic() - started)}")
        with delivering(experiment, server):
            deliver(results, table, format, output, rows)


@app.command()
def estimate(
    spec: options.Spec, server: options.Server = None, policies: options.Policies = None, json: options.Json = False
) -> None:
    """Check a spec and say what it would cost."""
    from rich.filesize import decimal

    from banditgrid.cli.layout import facts
    from banditgrid.client.progress import duration

    with banditgrid.Client(server) as client:
        cost = client.estimate(spec)
    lines = {
        "cells": f"{cost.cells:,}",
        "pulls": f"{cost.pulls:,}",
        "results": decimal(cost.result_bytes),
        "time": f"about {duration(cost.seconds)}",
        "exact": "`method: exact` can solve it" if cost.exact_possible else f"not possible: {cost.exact_obstacle}",
    }
    if cost.log:
        lines["log"] = cost.log.note
    show(cost.model_dump_json() if json else facts(lines))


@app.command()
def submit(
    spec: options.Spec,
    server: options.Server = None,
    policies: options.Policies = None,
    reuse: options.Reuse = None,
    key: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Submitting again with this key gives the first experiment.")
    ] = None,
) -> None:
    """Queue a spec, print its id and do not wait."""
    with banditgrid.Client(server) as client:
        experiment = client.submit(spec, idempotency_key=key, reuse=reuse)
        show(experiment.id)
        if experiment.origin:
            note(str(experiment.origin))
    if server:
        note(f"For its results: {command('results', experiment, server)}")
    elif policies:
        note(f"Stored. It runs with: {command('results', experiment, server)}")
    else:
        note(f"Stored. It runs under `banditgrid serve`, or with: {command('results', experiment, server)}")


@app.command()
def check_policy(
    file: Annotated[Path, typer.Argument(metavar="FILE.py", help="It is run, and each policy in it is checked.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A parameter's value. Can be repeated.")
    ] = None,
) -> None:
    """Hold a policy to the checks that the built-in ones pass."""

    checked = banditgrid.check_policy(file, **options.assignments("--set", settings))
    for policy, verdicts in checked.items():
        lines = [f"  FAILED  {check}: {fault}" if fault else f"  passed  {check}" for check, fault in verdicts]
        show("\n".join(map(printable, [policy, *lines])))
    if any(verdict.fault for verdicts in checked.values() for verdict in verdicts):
        raise typer.Exit(1)


@app.command()
def examples(name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Print this one.")] = None) -> None:
    """List the example specs, or print one."""
    from banditgrid import examples
    from banditgrid.cli.layout import facts
    from banditgrid.core.spec.documents.parse import parse

    if name is None:
        specs = {name: parse(examples.text(name).encode(), Limits(), syntax="yaml") for name in examples.names()}
        show(facts({name: spec["name"] for name, spec in specs.items() if isinstance(spec, dict)}))
    elif name in examples.names():
        show(examples.text(name).rstrip())
    else:
        raise Refused(f"there is no example {name!r}; {nearest(name, examples.names(), what='examples')}")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    show(dumps(banditgrid.Spec.model_json_schema(), indent=2))
