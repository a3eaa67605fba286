"""Postgres, set up so that neither side waits long for a peer that has died or frozen.

Nothing relies on a session's state, so a pooler such as PgBouncer may give each transaction another session.
"""

import time
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from sqlalchemy import URL, Connection, Engine, create_engine, event

from banditgrid.core.errors import QueryError

# How long the server may stay silent. What a transaction sends can lie in buffers before a slow link.
_SILENT_SECONDS = {"reading": 5.0, "writing": 30.0, "slow": 3600.0}

_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 3,
    # These notice a cut network at once, however patient the statement is.
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
_FIXED: dict[str, Any] = {"client_encoding": "utf8", "prepare_threshold": None}

# The server drops a client that vanished, or froze inside a transaction, which frees its locks.
_SESSION = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3"
_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '20s'"


class _Connection(psycopg.Connection[Any]):
    """A frozen server's kernel still answers, so no TCP timeout would ever end the wait."""

    patience = _SILENT_SECONDS["reading"]

    def wait(self, gen: PQGen[RV], *arguments: Any, **options: Any) -> RV:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[RV]) -> PQGen[RV]:
        """psycopg answers each step with what the socket is ready for, which is nothing after a tenth of a second."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while time.monotonic() - heard < self.patience:
                if ready := (yield wanted):
                    heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        self.close()
        raise psycopg.OperationalError(f"no answer in {self.patience:g} s")


def engine(url: URL) -> Engine:
    made = create_engine(
        url.difference_update_query(["pgbouncer"]),  # some hosts' URLs have it, for other clients
        isolation_level="AUTOCOMMIT",
        pool_pre_ping=True,
        pool_size=5,
        max_overflow=15,
        pool_timeout=3,
        hide_parameters=True,
    )

    @event.listens_for(made, "do_connect")
    def connect(dialect: object, record: object, arguments: list[Any], options: dict[str, Any]) -> _Connection:
        try:
            connection = _Connection.connect(*arguments, autocommit=True, **_DEFAULTS | options | _FIXED)
        except psycopg.ProgrammingError:  # it names the option, which may be the end of a password
            raise psycopg.OperationalError(
                "its URL has an option that libpq does not know, or a value that does not fit; "
                "percent-encode any & in a password"
            ) from None
        connection.execute(_SESSION)
        return connection

    @event.listens_for(made, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("writing"):
            connection.exec_driver_sql(_BEGIN)

    @event.listens_for(made, "before_cursor_execute")
    def prepare(connection: Any, cursor: Any, statement: str, values: object, context: Any, many: bool) -> None:
        options = context.execution_options
        kind = "slow" if options.get("slow") else "writing" if options.get("writing") else "reading"
        cursor.connection.patience = _SILENT_SECONDS[kind]
        if options.get("binary"):  # as text, bytea takes several times as long
            cursor.format = psycopg.pq.Format.BINARY

    @event.listens_for(made, "handle_error")
    def leave_a_standby(context: Any) -> None:
        """After a failover, a new connection may reach the new primary."""
        context.is_disconnect |= isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction)

    @event.listens_for(made, "checkin")
    def forget_slowness(connection: _Connection | None, record: object) -> None:
        if connection is not None:
            connection.patience = _SILENT_SECONDS["reading"]

    return made


def freeing(url: URL) -> AbstractContextManager[None]:
    """The server's own vacuum does that."""
    return nullcontext()


def obstacle(error: BaseException) -> str | None:
    """What keeps the database from serving, with any remedy. None if the statement itself is at fault."""
    cause = str(error).strip().partition("\n")[0]
    match error:
        case psycopg.errors.ReadOnlySqlTransaction():
            return "it is read-only, as a standby is; name the primary in BANDITGRID_DATABASE_URL"
        case psycopg.errors.InsufficientPrivilege() | psycopg.errors.InvalidSchemaName():
            return f"{cause}; make this role the owner of the database, or of a schema in its search_path"
        case psycopg.errors.DuplicateTable():
            return f"{cause}; give banditgrid a database or a schema of its own"
        case psycopg.errors.UntranslatableCharacter():
            raise QueryError(f"the database cannot hold this text: {cause}; use a database in UTF8") from None
        case psycopg.OperationalError() | psycopg.InterfaceError() | psycopg.errors.IdleInTransactionSessionTimeout():
            return cause
    return None
