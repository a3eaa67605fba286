"""The `banditgrid` command. Commands import rich, pydantic and NumPy only when they run, so that help comes at once."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer

import banditgrid
from banditgrid.cli import archives, datasets, managing, reading, running, serving, tokens, tuning
from banditgrid.cli.output import Refused, note, show
from banditgrid.client.errors import ExperimentCancelled
from banditgrid.core.errors import BanditgridError, DataError, QueryError, SettingsError, SpecError
from banditgrid.core.pool import exit_at_once
from banditgrid.store.errors import NotFound, TooManyUnfinished, Unavailable

_EXIT_CODES: dict[type[BaseException], int] = {
    BanditgridError: 1,
    Refused: 2,
    DataError: 2,
    QueryError: 2,
    SpecError: 2,
    SettingsError: 2,
    NotFound: 3,
    ExperimentCancelled: 4,
    TooManyUnfinished: 5,
    Unavailable: 5,
}

# Help drawn by rich would take twice as long to appear.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 done, 1 failed, 2 bad spec or option, 3 not found, 4 cancelled, "
    "5 server or database unavailable, 130 interrupted.",
)
for _commands in (running, tuning, reading, managing, archives, serving, datasets, tokens):
    app.add_typer(_commands.app)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"banditgrid {banditgrid.__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Simulate multi-armed bandits. To begin: banditgrid run testbed"""


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # unwind, so work is handed back
    # Searching the imported modules for garbage, while they load and again at exit, takes a third of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        execute(sys.argv[1:])
    except SystemExit as end:
        if isinstance(end.code, int):
            exit_at_once(end.code)
        raise


def execute(arguments: list[str]) -> None:
    """Always ends by raising `SystemExit`."""
    try:
        app(arguments, prog_name="banditgrid")
    except BanditgridError as error:
        for line in str(error).split("\n"):
            note(f"error: {line}")
        sys.exit(next(_EXIT_CODES[kind] for kind in type(error).mro() if kind in _EXIT_CODES))
