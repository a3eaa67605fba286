"""SQLite, set up for several threads and processes on one file, and for a disk that fills up."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event

from banditgrid.core.errors import BanditgridError

_OLDEST = (3, 35)  # the first with RETURNING
_PAGE_BYTES = 4096
_RESERVE_BYTES = 2**23  # twice the log's usual size
_NO_WRITING = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


def engine(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise BanditgridError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and banditgrid needs 3.35 or later; "
            "use a newer Python, or Postgres through BANDITGRID_DATABASE_URL"
        )
    path = Path(url.database or "").absolute()
    try:
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    except OSError as error:
        raise BanditgridError(f"cannot keep data in {path}: {error.strerror}. Set BANDITGRID_HOME") from None
    _keep_reserve(path)
    made = create_engine(url, max_overflow=-1, hide_parameters=True)

    @event.listens_for(made, "do_connect")
    def connect(dialect: object, record: Any, arguments: object, options: object) -> sqlite3.Connection:
        try:
            return _open(path)
        except sqlite3.OperationalError as error:
            if _code(error) not in _NO_WRITING:
                raise
        record.info["unlocked"] = True
        return _open_unlocked(path)

    @event.listens_for(made, "checkin")
    def drop_if_unlocked(connection: object, record: Any) -> None:
        if record.info.pop("unlocked", False):
            record.invalidate()

    @event.listens_for(made, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that starts as a reader fails, without waiting, if it must write after another has.
        if connection.get_execution_options().get("writing"):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            # A new page goes to the log and then to the file. A log that the file has no room for can never be emptied.
            most = path.stat().st_size + shutil.disk_usage(path).free // 2
            connection.exec_driver_sql(f"PRAGMA max_page_count = {most // _PAGE_BYTES + 1}")

    return made


def _open(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=60, check_same_thread=False)
    try:
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            with suppress(OSError), FileLock(f"{path}.lock"):  # a change of journal does not wait for SQLite's locks
                connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        # Some builds overwrite all that is deleted, which takes as much room again.
        connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _open_unlocked(path: Path) -> sqlite3.Connection:
    """Reads without the shared memory file that locks need. If that cannot be made, nobody is writing."""
    log = Path(f"{path}-wal")
    way = "vfs=unix-none" if log.is_file() and log.stat().st_size else "immutable=1"
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro&{way}", uri=True, check_same_thread=False)
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # the log's index is then kept in memory
    return connection


def obstacle(error: BaseException) -> str | None:
    """What keeps the database from serving, with any remedy. None if the statement itself is at fault."""
    if _code(error) in _NO_WRITING:
        return f"{error}; its disk may be full or read-only. `banditgrid delete ID` frees space"
    damaged = type(error) is sqlite3.DatabaseError
    return str(error) if damaged or _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED) else None


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def freeing(url: URL) -> Iterator[None]:
    """Deleting has to write first, so it gets the room of a file that is kept for that. Then the database shrinks."""
    path = Path(url.database or "").absolute()
    with suppress(OSError):
        _reserve(path).unlink()
    try:
        with closing(_open(path)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if connection.execute("PRAGMA auto_vacuum").fetchone() != (2,):  # FULL would move all pages in one go
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            yield
            _shrink(connection)
    finally:
        _keep_reserve(path)


def _shrink(connection: sqlite3.Connection) -> None:
    """Pages move through the log, so each step is no larger than the room that those before it have made."""
    (free,), step = connection.execute("PRAGMA freelist_count").fetchone(), 64
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    while free > 0:
        connection.executescript(f"PRAGMA incremental_vacuum({step}); PRAGMA wal_checkpoint(TRUNCATE)")
        free, step = free - step, min(2 * step, 8192)


def _reserve(path: Path) -> Path:
    return Path(f"{path}.reserve")


def _keep_reserve(path: Path) -> None:
    with suppress(OSError):  # a part is better than none
        if not _reserve(path).exists() or _reserve(path).stat().st_size < _RESERVE_BYTES:
            _reserve(path).write_bytes(bytes(_RESERVE_BYTES))
