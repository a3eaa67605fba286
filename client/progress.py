"""Progress while waiting: a bar in a terminal or a notebook, and now and then a line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from banditgrid.client.terminal import printable
from banditgrid.store import models

_SECONDS_BETWEEN_LINES = 10
_QUIET_SECONDS = 1  # an idle moment between two chunks is not worth showing


def percent_done(state: models.State) -> str:
    return f"{int(100 * state.progress.fraction)}%"


@contextmanager
def showing_progress(first: models.ExperimentInfo) -> Iterator[Callable[[models.ExperimentInfo], None]]:
    """A function to call with each new state."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    name = printable(first.name or first.id)
    bar = Progress(
        TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=36)),
        BarColumn(24),
        TextColumn("{task.fields[outlook]}", markup=False, table_column=Column()),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(name, total=1, completed=first.progress.fraction, outlook=first.status)  # type: ignore[arg-type]
    started = last_line = time.monotonic()

    def outlook(state: models.ExperimentInfo) -> str:
        done = percent_done(state)
        if state.waiting and time.monotonic() - started > _QUIET_SECONDS:
            return f"{done}, {printable(state.waiting)}"
        if state.ended or (seconds := state.seconds_left) is None:
            return f"{done}, {state.status}"
        return f"{done}, {'at most ' if state.spec.get('precision') else ''}{duration(seconds)} left"

    def show(state: models.ExperimentInfo) -> None:
        nonlocal last_line
        bar.update(task, completed=state.progress.fraction, outlook=outlook(state))
        if console.is_jupyter:
            cell.update(bar.make_tasks_table(bar.tasks))
        elif console.is_interactive:
            bar.refresh()
        elif time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            console.print(f"{name}: {outlook(state)}", soft_wrap=True)

    with ExitStack() as stack:
        if console.is_jupyter:  # rich's own live display would need ipywidgets there
            from IPython.display import display

            cell = display(bar.make_tasks_table(bar.tasks), display_id=True)  # type: ignore[no-untyped-call]
        elif console.is_interactive:
            stack.enter_context(bar)
        yield show


def duration(seconds: float) -> str:
    for unit, length in (("years", 365.25 * 86400), ("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length, 1):,g} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
