"""Alembic's entry point. `store/databases/upgrade.py` provides the connection and the transaction."""

from alembic import context

from banditgrid.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
