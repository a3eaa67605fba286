"""SQLite with no room. A limit on the size of files stands in for the disk, which only root could fill."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from banditgrid.core.errors import BanditgridError
from banditgrid.core.spec.model import validate
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from banditgrid.store.database import Database
from banditgrid.store.databases import sqlite
from banditgrid.store.errors import Unavailable
from tests.support import studies
from tests.support.cluster import COMMAND, environment


def stored(service, spec):
    experiment = service.wait(service.submit(validate(spec)).id, 60)
    assert experiment.status == "succeeded"
    return experiment


def with_no_room(home, *arguments):
    limited = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", COMMAND, *arguments]
    return subprocess.run(limited, env=environment(BANDITGRID_HOME=home), capture_output=True, text=True)


@pytest.mark.parametrize("killed", [False, True], ids=["closed", "results still in the log"])
def test_results_are_read_when_not_a_byte_can_be_written(tmp_path, killed):
    with Service(Settings(home=tmp_path / "closed", threads=1)) as service:
        id = stored(service, studies.study()).id
        shutil.copytree(tmp_path / "closed", tmp_path / "killed", ignore=shutil.ignore_patterns("*-shm"))
    home = tmp_path / ("killed" if killed else "closed")
    read = with_no_room(home, "results", "last", "--format", "csv")
    assert (read.returncode, read.stdout.count("epsilon_greedy")) == (0, 2), read.stderr
    refused = with_no_room(home, "cancel", id)
    assert (refused.returncode, refused.stderr.count("\n"), "may be full" in refused.stderr) == (5, 1, True)


def test_deleting_needs_little_room_and_gives_the_rest_back(tmp_path, monkeypatch):
    def folder_bytes():
        return sum(path.stat().st_size for path in tmp_path.iterdir())

    with Service(Settings(home=tmp_path, threads=1)) as service:
        large = stored(service, studies.many_cells(10_000, runs=1, steps=20, record={"every": 1}))
        kept = stored(service, studies.many_cells(1000, runs=1, steps=100, record={"every": 1}))
    with closing(sqlite3.connect(tmp_path / "banditgrid.sqlite")) as connection:
        connection.execute("PRAGMA auto_vacuum = FULL")  # as the first release had it
    before, sizes, connect = folder_bytes(), [], sqlite._open

    def watched(path):
        connection = connect(path)
        connection.set_trace_callback(lambda statement: sizes.append(folder_bytes()))
        return connection

    monkeypatch.setattr(sqlite, "_open", watched)
    with Service(Settings(home=tmp_path)) as service:
        service.delete(large.id)
        assert large.stored_bytes > 10_000 * 20 * 8 * 9
        assert max(sizes) < before + 2**16  # the shared memory
        assert folder_bytes() < before - large.stored_bytes
        assert service.results(kept.id).read("curves").read_all().num_rows == 1000 * 100


def test_no_more_is_written_than_can_also_leave_the_log(tmp_path, monkeypatch):
    with closing(Database(None, tmp_path)) as database:
        with database.writing() as connection:
            connection.exec_driver_sql("CREATE TABLE filler (data)")
        usage = shutil.disk_usage(tmp_path)._replace(free=3_000_000)
        monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
        with pytest.raises(Unavailable, match="disk is full"), database.writing() as connection:
            connection.exec_driver_sql("INSERT INTO filler VALUES (zeroblob(2000000))")
        with database.writing() as connection:
            connection.exec_driver_sql("INSERT INTO filler VALUES (zeroblob(1000000))")


def test_an_old_sqlite_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(BanditgridError, match=r"needs 3\.35"):
        Database(None, tmp_path)
