"""Postgres as teams find it: far away, behind a pooler, set up by someone else, or after a failover."""

from contextlib import closing

import psycopg
import pytest
from sqlalchemy import func, select, text

from banditgrid.core.errors import BanditgridError
from banditgrid.core.spec.model import validate
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from banditgrid.store.chunks import REMOVE
from banditgrid.store.database import Database
from banditgrid.store.databases import postgres as settings
from banditgrid.store.errors import Unavailable
from banditgrid.worker.runner import describe_self
from tests.store.test_chunks import Job
from tests.support import studies
from tests.support.link import slow_link
from tests.support.servers import PASSWORD, PgBouncer


def administer(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def service_on(url):
    return Service(Settings(database_url=url, threads=1, chunk_seconds=0.005))


def run(service, spec):
    experiment = service.wait(service.submit(validate(spec)).id, 60)
    assert experiment.status == "succeeded", experiment.error or experiment.waiting
    return experiment


def test_only_silence_counts_against_a_slow_link(postgres, tmp_path, monkeypatch):
    """Each transfer takes a second, which is twice the patience with a silent server."""
    url, data = postgres.new_database(), bytes(2**20)
    with (
        slow_link(postgres.port, 2**20) as port,
        closing(Database(url.replace(str(postgres.port), str(port)), tmp_path)) as far,
    ):
        with far.writing() as connection:
            monkeypatch.setitem(settings._SILENT_SECONDS, "reading", 0.5)
            assert connection.scalar(select(func.length(data))) == len(data)
        with far.reading() as connection:
            assert len(connection.scalar(select(func.repeat("x", len(data))))) == len(data)
        with pytest.raises(Unavailable, match=r"no answer in 0\.5 s"), far.reading() as connection:
            connection.execute(text("SELECT pg_sleep(2)"))


def test_leases_are_renewed_while_another_chunk_is_still_being_stored(postgres, tmp_path):
    with closing(Database(postgres.new_database(), tmp_path)) as database:
        job, worker = Job(database, studies.many_cells(), pieces=4), describe_self(Settings(), shared=True)
        worker.queue = "queue"
        stored, played = (job.chunks.claim(id, worker, 60).id for id in job.queue(2))
        with database.writing() as connection:
            connection.execute(REMOVE, {"chunk": stored})
            assert job.chunks.renew(worker, {stored: 1.0, played: 0.5}, 60) == [stored]


def test_a_transaction_is_undone_as_a_whole(postgres, tmp_path):
    with closing(Database(postgres.new_database(), tmp_path)) as database:
        with pytest.raises(ZeroDivisionError), database.writing() as connection:
            connection.execute(text("CREATE TABLE undone ()"))
            raise ZeroDivisionError
        with database.reading() as connection:
            assert connection.scalar(text("SELECT to_regclass('undone')")) is None


def test_the_same_bits_through_a_transaction_pooler(postgres, caplog):
    direct, spec = postgres.new_database(), studies.many_cells(60)
    with PgBouncer(postgres) as pooler:
        url = pooler.url(direct.rpartition("/")[2]) + "?pgbouncer=true"
        with service_on(url) as first, service_on(url) as second:
            ids = [run(service, spec).id for service in (first, second)]
    assert [studies.stored_bits(direct, id) for id in ids] == [studies.undisturbed_bits(spec)] * 2
    assert not [record for record in caplog.records if record.levelname != "INFO"]


def test_a_role_that_may_not_make_tables_is_told_so_and_needs_only_a_schema(postgres):
    own = postgres.new_database()
    administer(own, f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with service_on(own.replace("//banditgrid", "//guest")) as service:
        with pytest.raises(Unavailable, match=r"permission denied.*make this role the owner"):
            service.list()
        administer(own, "CREATE SCHEMA AUTHORIZATION guest")
        run(service, studies.study())


def test_another_programs_tables_are_left_alone(postgres):
    administer(url := postgres.new_database(), "CREATE TABLE chunks ()")
    with service_on(url) as service, pytest.raises(Unavailable, match=r'"chunks" already exists.*of its own'):
        service.list()


def test_a_read_only_database_can_be_read_and_is_written_again_once_it_is_promoted(postgres):
    url = postgres.new_database("standby")
    with service_on(url) as service:
        id = run(service, studies.study()).id
    administer(postgres.url(), "ALTER DATABASE standby SET default_transaction_read_only = on")
    with service_on(url) as service:
        assert service.get(id).status == "succeeded"
        with pytest.raises(Unavailable, match="read-only"):
            service.submit(validate(studies.study()))
        administer(postgres.url(), "ALTER DATABASE standby RESET default_transaction_read_only")
        run(service, studies.study())


def test_a_database_in_another_encoding_holds_what_it_can(postgres):
    for encoding in ("sql_ascii", "latin1"):
        administer(postgres.url(), f"CREATE DATABASE {encoding} ENCODING '{encoding}' TEMPLATE template0")
    with service_on(postgres.url("sql_ascii")) as service:
        assert run(service, studies.study(name="Café ε")).name == "Café ε"
    with service_on(postgres.url("latin1")) as service:
        assert run(service, studies.study(name="Café")).name == "Café"
        with pytest.raises(BanditgridError, match="use a database in UTF8"):
            service.submit(validate(studies.study(name="ε")))
