"""Transactions on Postgres or SQLite, with the tables brought up to date before the first."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, Row, Text, column, exc, inspect, select, table
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from banditgrid.store import schema
from banditgrid.store.databases import sqlite
from banditgrid.store.databases.urls import parse_url
from banditgrid.store.errors import Unavailable

Record = Row[*tuple[Any, ...]]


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
        self._url = parse_url(url) if url else URL.create("sqlite", database=str(home / "banditgrid.sqlite"))
        self._kind = _kind(self._url)
        self._engine: Engine = self._kind.engine(self._url)
        self._users, self._fewer_users = 0, threading.Condition()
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
        """One transaction. Unless it is `slow`, a server that stays silent for half a minute counts as down."""
        self._migrate_once()
        with self._connect(writing=True, slow=slow) as connection, connection.begin():
            yield connection

    @contextmanager
    def deleting(self) -> Iterator[Connection]:
        """A slow transaction that also works on a full disk, and gives back the space of what it deletes."""
        with self._in_use(), self._kind.freeing(self._url), self.writing(slow=True) as connection:
            yield connection

    @contextmanager
    def disconnected(self) -> Iterator[None]:
        """No connection is open in here, so none can be carried through a fork. Other threads wait."""
        with self._fewer_users:
            self._fewer_users.wait_for(lambda: not self._users)
            self._engine.dispose()
            yield

    @contextmanager
    def _connect(self, **options: Any) -> Iterator[Connection]:
        with self._in_use(), self._engine.connect() as connection:
            yield connection.execution_options(**options)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._fewer_users:
            self._users += 1
        try:
            yield
        except exc.TimeoutError:
            raise Unavailable(f"the database at {self} is unavailable: all connections are busy") from None
        except (exc.DBAPIError, self._engine.dialect.loaded_dbapi.Error) as error:  # COPY goes past SQLAlchemy
            if (cause := self._kind.obstacle(getattr(error, "orig", error))) is None:
                raise
            raise Unavailable(f"the database at {self} is unavailable: {cause}") from None
        finally:
            with self._fewer_users:
                self._users -= 1
                self._fewer_users.notify_all()

    def _migrate_once(self) -> None:
        if self._migrated:
            return
        with self._connect(isolation_level="AUTOCOMMIT") as connection:
            found = _revision(connection)
        if found != schema.REVISION:
            from banditgrid.store.databases.upgrade import upgrade  # Alembic takes half a second to import

            with self._migrating, self._connect(writing=True, slow=True) as connection, connection.begin():
                upgrade(connection, found)
        self._migrated = True


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(schema.VERSION_TABLE):
        return None
    return connection.scalar(select(column("version_num", Text)).select_from(table(schema.VERSION_TABLE)))


def _kind(url: URL) -> ModuleType:
    """The module with this kind of database's `engine`, `obstacle` and `freeing`."""
    if url.drivername == "sqlite":
        return sqlite
    from banditgrid.store.databases import postgres  # embedded commands are spared importing psycopg

    return postgres
