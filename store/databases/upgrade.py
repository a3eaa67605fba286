"""Brings a database's tables up to date, however many processes start at once."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from banditgrid.store.errors import Incompatible

_ADVISORY_LOCK = 0x62616E646974


def configuration() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("banditgrid.migrations")).replace("%", "%%"))
    return config


def upgrade(connection: Connection, found: str | None) -> None:
    """Call this in a transaction, with the revision that was last seen. On SQLite the transaction is the lock."""
    config = configuration()
    if found not in [None, *(script.revision for script in ScriptDirectory.from_config(config).walk_revisions())]:
        raise Incompatible(f"the database was set up by a later banditgrid (revision {found}); upgrade this one")
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
