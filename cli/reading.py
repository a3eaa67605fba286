"""Commands that show what an experiment found."""

import sys
from pathlib import Path
from typing import Annotated, cast, get_args

import typer
from typer import Argument, Option

import banditgrid
from banditgrid.cli import options
from banditgrid.cli.output import Refused, check_writable, chosen_format, note, write
from banditgrid.cli.session import deliver, found, waiting
from banditgrid.core.names import baseline_label
from banditgrid.plots.view import Kind, View

app = typer.Typer()

Text = Annotated[str | None, Option(metavar="TEXT", help="In place of the usual one; '' for none.")]


@app.command()
def results(
    id: options.Id,
    server: options.Server = None,
    policies: options.Policies = None,
    table: options.Table = "summary",
    agent: options.Agent = None,
    filters: options.Filters = None,
    metrics: options.Metrics = None,
    format: options.As = None,
    output: options.Output = None,
    rows: options.Rows = options.DEFAULT_ROWS,
    partial: Annotated[bool, Option("--partial", help="Do not wait: give the cells that have finished.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Wait for an experiment and print its results."""
    format = chosen_format(format, output)
    with found(id, server, quiet) as experiment:
        with waiting(experiment, server):
            selected = experiment.to_arrow(table, agent, filters or (), partial=partial, metrics=metrics or ())
        if selected.schema.metadata[b"banditgrid.complete"] != b"true":
            note("Incomplete: these are only the cells that have finished")
        deliver(selected, table, format, output, rows)


@app.command()
def resume(
    id: options.Id,
    server: options.Server = None,
    policies: options.Policies = None,
    table: options.Table = "summary",
    agent: options.Agent = None,
    filters: options.Filters = None,
    format: options.As = None,
    output: options.Output = None,
    rows: options.Rows = options.DEFAULT_ROWS,
    quiet: options.Quiet = False,
) -> None:
    """Go on with a stopped experiment and print its results."""
    format = chosen_format(format, output)
    with found(id, server, quiet) as experiment:
        with waiting(experiment, server):
            selected = experiment.resume().to_arrow(table, agent, filters or ())
        deliver(selected, table, format, output, rows)


@app.command()
def compare(
    id: options.Id,
    server: options.Server = None,
    policies: options.Policies = None,
    baseline: Annotated[
        str | None,
        Option(metavar="NAME", help="An agent. If it is not the spec's baseline, the games are played again."),
    ] = None,
    at: Annotated[
        list[str] | None, Option(metavar="AXIS=VALUE", help="One cell of a swept baseline. Can be repeated.")
    ] = None,
    agent: options.Agent = None,
    filters: options.Filters = None,
    format: options.As = None,
    output: options.Output = None,
    rows: options.Rows = options.DEFAULT_ROWS,
    quiet: options.Quiet = False,
) -> None:
    """Print paired differences from a baseline agent."""
    format = chosen_format(format, output)
    with found(id, server, quiet) as experiment:
        paired = experiment.against(baseline, options.assignments("--at", at))
        if paired is not experiment and not quiet:
            note(f"Experiment {paired.id} plays the same games against {baseline_label(**paired.spec['compare'])}")
        with waiting(paired, server):
            selected = paired.to_arrow("comparison", agent, filters or ())
        deliver(selected, "comparison", format, output, rows)


@app.command()
def plot(
    ids: Annotated[list[str], Argument(metavar="ID...", help="One experiment or several, by id or as `last`.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", readable=False, help="A .png, .svg, .pdf or .json (Vega-Lite).")
    ],
    server: options.Server = None,
    policies: options.Policies = None,
    kind: Annotated[Kind | None, Option(help="By default, whichever fits the experiment.")] = None,
    metric: Annotated[
        list[str] | None, Option(metavar="NAME", help="What is measured, such as regret. Several give a panel each.")
    ] = None,
    agent: options.Agent = None,
    filters: options.Filters = None,
    x: Annotated[str | None, Option(metavar="AXIS", help="The axis that runs across.")] = None,
    y: Annotated[str | None, Option(metavar="AXIS", help="The axis that runs up a heat map.")] = None,
    facet: Annotated[str | None, Option(metavar="AXIS", help="A panel for each value of this axis.")] = None,
    run: options.Run = 0,
    log: Annotated[bool | None, Option("--log/--linear", help="The scale that runs across.")] = None,
    log_y: Annotated[bool, Option("--log-y", help="A logarithmic scale for the metric.")] = False,
    percentiles: Annotated[bool, Option("--percentiles", help="Bands from regret's 5th to its 95th.")] = False,
    lai_robbins: Annotated[bool | None, Option(help="The lower bound, on curves of regret.")] = None,
    title: Text = None,
    subtitle: Text = None,
    x_label: Text = None,
    y_label: Text = None,
    width: Annotated[int, Option(metavar="PIXELS", help="Of the whole figure.")] = View.width,
    height: Annotated[int | None, Option(metavar="PIXELS", help="Of one panel.")] = None,
    quiet: options.Quiet = False,
) -> None:
    """Draw an experiment's results into a file."""
    from banditgrid.plots.figure import Format

    check_writable(output)
    if (format := output.suffix.lower().removeprefix(".")) not in get_args(Format):
        raise Refused(f"cannot write {output}: end the name in one of .{', .'.join(get_args(Format))}")
    with banditgrid.Client(server) as client:
        experiments = [client.get(id, progress=not quiet) for id in ids]
        for experiment in experiments:
            with waiting(experiment, server):
                experiment.wait()
        figure = experiments[0].plot(
            kind,
            beside=experiments[1:],
            metric=metric,
            agent=agent,
            filters=filters or (),
            x=x,
            y=y,
            facet=facet,
            run=run,
            log=log,
            log_y=log_y,
            percentiles=percentiles,
            lai_robbins=lai_robbins,
            title=title,
            subtitle=subtitle,
            x_label=x_label,
            y_label=y_label,
            width=width,
            height=height,
        )
    write([figure.render(cast(Format, format))], output)
    for text in (*figure.notes, f"Wrote {output}"):
        note(text)


@app.command()
def report(
    id: options.Id,
    server: options.Server = None,
    agent: options.Agent = None,
    filters: options.Filters = None,
    output: options.Output = None,
    quiet: options.Quiet = False,
) -> None:
    """Write the findings in plain words, as one HTML page."""
    if output:
        check_writable(output)
    elif sys.stdout.isatty():
        raise Refused("a report is not for a terminal; add --output FILE.html")
    with found(id, server, quiet) as experiment, waiting(experiment, server):
        page = experiment.report(agent, filters or ())
    write([page.encode()], output)
    if output:
        note(f"Wrote {output}")


@app.command()
def replay(
    id: options.Id,
    server: options.Server = None,
    policies: options.Policies = None,
    run: options.Run = 0,
    agent: options.Agent = None,
    filters: options.Filters = None,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Only the first steps.")] = None,
    format: options.As = None,
    output: options.Output = None,
    rows: options.Rows = options.DEFAULT_ROWS,
) -> None:
    """Print one game, step by step.

    --agent and --filter must leave one cell.
    """
    import pyarrow as pa

    format = chosen_format(format, output)
    with found(id, server) as experiment:
        game = pa.Table.from_pandas(experiment.replay(run, agent, filters or (), steps=steps))
    metadata = {"banditgrid.experiment": experiment.id, "banditgrid.run": str(run), "banditgrid.complete": "true"}
    deliver(game.replace_schema_metadata(metadata).to_reader(), "game", format, output, rows)
