"""SQLite, set up for several threads and processes on one file."""

import sqlite3
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event

from banditgrid.core.errors import BanditgridError


def engine(url: URL) -> Engine:
    path = Path(url.database or "")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    except OSError as error:
        raise BanditgridError(f"cannot keep data in {path}: {error.strerror}. Set BANDITGRID_HOME") from None
    made = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1, hide_parameters=True)

    @event.listens_for(made, "connect")
    def prepare(connection: sqlite3.Connection, record: object) -> None:
        with FileLock(f"{path}.lock"):  # a change of journal does not wait for SQLite's own locks
            connection.execute("PRAGMA auto_vacuum = FULL")  # a delete gives the space back
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(made, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that starts as a reader fails, without waiting, if it must write after another has.
        if connection.get_execution_options().get("writing"):
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    return made
