"""Transactions on Postgres or SQLite, with the tables brought up to date before the first."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, Row, Text, column, exc, inspect, make_url, select, table
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from banditgrid.core.errors import BanditgridError
from banditgrid.store import schema, sqlite
from banditgrid.store.errors import Unavailable

Record = Row[*tuple[Any, ...]]

_URL_FORM = (
    "BANDITGRID_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/NAME or sqlite:///PATH, "
    "with any @ : / ? & or % in the password percent-encoded"
)


class Now(FunctionElement[float]):
    """The database's clock: the only one that all machines agree on."""

    type = Double()
    inherit_cache = True


@compiles(Now, "postgresql")
def _postgres_now(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


@compiles(Now, "sqlite")
def _sqlite_now(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


class Database:
    """Connects on first use, so a process can start while its database is down."""

    def __init__(self, url: str | None, home: Path) -> None:
        self._url = _parse(url) if url else URL.create("sqlite", database=str(home / "banditgrid.sqlite"))
        self._engine = _engine(self._url)
        self._migrated = False
        self._migrating = threading.Lock()

    def __str__(self) -> str:
        return self._url.set(query={}).render_as_string(hide_password=True)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Statements that each stand alone. A query blocks no writer."""
        self._migrate_once()
        with self._connect(isolation_level="AUTOCOMMIT") as connection:
            yield connection

    @contextmanager
    def writing(self, *, slow: bool = False) -> Iterator[Connection]:
        """One transaction. Unless it is `slow`, a server that stays silent for a few seconds counts as down."""
        self._migrate_once()
        with self._connect(writing=True, slow=slow) as connection, connection.begin():
            yield connection

    @contextmanager
    def _connect(self, **options: Any) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection.execution_options(**options)
        except exc.TimeoutError:
            raise self._unavailable("all connections are busy") from None
        except exc.DBAPIError as error:
            # SQLite reports a damaged file as a plain DatabaseError.
            if error.connection_invalidated or type(error) in (exc.OperationalError, exc.DatabaseError):
                raise self._unavailable(str(error.orig)) from None
            raise

    def _unavailable(self, cause: str) -> Unavailable:
        first_line = cause.strip().partition("\n")[0]
        return Unavailable(f"the database at {self} is unavailable: {first_line}")

    def _migrate_once(self) -> None:
        if self._migrated:
            return
        with self._connect(isolation_level="AUTOCOMMIT") as connection:
            found = _revision(connection)
        if found != schema.REVISION:
            from banditgrid.store.upgrade import upgrade  # Alembic takes half a second to import

            with self._migrating, self._connect(writing=True, slow=True) as connection, connection.begin():
                upgrade(connection, found)
        self._migrated = True


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(schema.VERSION_TABLE):
        return None
    return connection.scalar(select(column("version_num", Text)).select_from(table(schema.VERSION_TABLE)))


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise BanditgridError(_URL_FORM) from None  # the cause would quote the password
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg") and _is_password_whole(text, url):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and text.startswith("sqlite:///") and url.database not in (None, "", ":memory:"):
        return url
    raise BanditgridError(_URL_FORM)


def _is_password_whole(text: str, url: URL) -> bool:
    """False if a piece of it may have been read as a host, user or database, which errors and logs name."""
    if "%00" in text:  # libpq would stop reading there
        return False
    if "@" not in text:
        return True
    login, _, place = text.partition("@")
    return "@" not in place and "@" not in (url.database or "") and not re.search(r"[?&]\w*password=", login)


def _engine(url: URL) -> Engine:
    if url.drivername == "sqlite":
        return sqlite.engine(url)
    from banditgrid.store import postgres  # embedded commands are spared importing psycopg

    return postgres.engine(url)
