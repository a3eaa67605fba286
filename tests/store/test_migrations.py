import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from banditgrid.store import schema
from banditgrid.store.database import Database
from banditgrid.store.databases.upgrade import configuration
from banditgrid.store.errors import Incompatible

START = """
import pathlib, sys
import banditgrid.store.databases.upgrade
from banditgrid.store.database import Database
database = Database(sys.argv[1], pathlib.Path())
print(flush=True)
input()
with database.reading() as connection:
    connection.exec_driver_sql("SELECT * FROM experiments")
"""


def test_the_migrations_make_exactly_the_tables(database):
    assert ScriptDirectory.from_config(configuration()).get_heads() == [schema.REVISION]
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
        for table in schema.metadata.tables.values():  # which that comparison leaves out
            key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_processes_that_start_together_migrate_once(database_url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", START, database_url], **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"go\n")
        process.stdin.close()
    assert [process.wait(60) for process in processes] == [0, 0, 0]


def test_a_database_from_a_later_version_is_left_alone(database, database_url, tmp_path):
    with database.writing() as connection:
        connection.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(Incompatible, match="later banditgrid"), Database(database_url, tmp_path).reading():
        pass
