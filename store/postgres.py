"""Postgres, set up so that neither side waits long for a peer that has died or frozen."""

from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from sqlalchemy import URL, Engine, create_engine, event

from banditgrid.core.errors import SettingsError

_PATIENCE_SECONDS = 5.0

# The server drops a client that froze or vanished inside a transaction, which frees its locks.
_SESSION = """
    SET idle_in_transaction_session_timeout = '20s';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 3;
    SET tcp_keepalives_count = 3;
"""


class _Connection(psycopg.Connection[Any]):
    """A frozen server's kernel still answers, so no TCP timeout would ever end the wait."""

    patience = _PATIENCE_SECONDS

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except psycopg.errors._WaitTimeout:
            self.close()
            raise psycopg.OperationalError(f"no answer in {self.patience:g} s") from None


def engine(url: URL) -> Engine:
    made = create_engine(url, pool_pre_ping=True, pool_size=5, max_overflow=15, pool_timeout=3, hide_parameters=True)

    @event.listens_for(made, "do_connect")
    def connect(dialect: object, record: object, arguments: list[Any], options: dict[str, Any]) -> _Connection:
        try:
            connection = _Connection.connect(*arguments, **{"connect_timeout": 3, **options})
        except psycopg.ProgrammingError:  # it names the option, which may be the end of a password
            raise SettingsError(
                "BANDITGRID_DATABASE_URL has an option that libpq does not know, or a value that does not fit; "
                "percent-encode any & in a password"
            ) from None
        connection.execute(_SESSION)
        connection.commit()
        return connection

    @event.listens_for(made, "before_cursor_execute")
    def prepare(connection: Any, cursor: Any, statement: str, values: object, context: Any, many: bool) -> None:
        options = context.execution_options
        cursor.connection.patience = 3600.0 if options.get("slow") else _PATIENCE_SECONDS
        if options.get("binary"):  # as text, bytea takes several times as long
            cursor.format = psycopg.pq.Format.BINARY

    @event.listens_for(made, "checkin")
    def forget_slowness(connection: _Connection | None, record: object) -> None:
        if connection is not None:
            connection.patience = _PATIENCE_SECONDS

    return made
