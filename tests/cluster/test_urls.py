"""The two servers' URLs: TLS is verified, and no password is shown."""

import logging
import traceback
from contextlib import closing
from urllib.parse import quote

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from banditgrid.core.errors import BanditgridError
from banditgrid.core.spec.model import validate
from banditgrid.redis_url import RedisAddress
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from banditgrid.store.database import Database
from banditgrid.store.databases.urls import parse_url
from banditgrid.worker.broker import Broker
from banditgrid.worker.embedded import Embedded
from banditgrid.worker.transport import TransportDown
from tests.support import studies
from tests.support.cluster import COMMAND, environment
from tests.support.processes import Process, until
from tests.support.servers import Redis, self_signed

SECRET = "TopSecret"
AWKWARD = f"{SECRET};x@/?#&[%41 :é"

passwords = st.lists(st.sampled_from([SECRET, "=", "1", "%00", "%zz", *";@/?#&[]:%, \\'\"\n\té{}"]), max_size=5).map(
    lambda pieces: "".join(pieces).join([SECRET, SECRET])
)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def redis(certificate):
    with Redis(password=AWKWARD, certificate=certificate) as server:
        yield server


def refusals(url):
    """What Celery's connection and redis-py's each say against a URL."""
    said = []
    with closing(Broker(url)) as broker:
        for use in (lambda: broker.send("queue", 1), lambda: broker.backlog("queue")):
            try:
                use()
            except TransportDown as error:
                said.append("".join(traceback.format_exception(error)))
    return said


@pytest.mark.parametrize(
    ("host", "options", "refusal"),
    [
        ("127.0.0.1", "", "certificate verify failed"),
        ("127.0.0.1", "ssl_ca_certs={}", None),
        ("127.0.0.1", "ssl_cert_reqs=CERT_NONE", None),
        ("localhost", "ssl_ca_certs={}", "mismatch"),
        ("localhost", "ssl_ca_certs={}&ssl_check_hostname=false", None),
    ],
)
def test_both_connections_to_redis_verify_it_alike(redis, certificate, host, options, refusal):
    said = refusals(redis.url.replace("127.0.0.1", host) + "?" + options.format(certificate))
    assert [refusal in each for each in said] == ([True, True] if refusal else [])


def test_a_missing_authority_is_named(redis, tmp_path):
    with pytest.raises(BanditgridError, match="ssl_ca_certs is missing"):
        Broker(f"{redis.url}?ssl_ca_certs={tmp_path}/none")


def test_a_worker_refuses_an_untrusted_redis_and_works_with_a_trusted_one(redis, certificate, postgres, tmp_path):
    database_url, trusted = postgres.new_database(), f"{redis.url}?ssl_ca_certs={certificate}"
    workers = [
        Process([COMMAND, "worker"], tmp_path / name, env=environment(BANDITGRID_DATABASE_URL=database_url, **url))
        for name, url in [("wary", {"BANDITGRID_BROKER_URL": redis.url}), ("sure", {"BANDITGRID_BROKER_URL": trusted})]
    ]
    try:
        wary, sure = (worker.start() for worker in workers)
        until(lambda: wary.check_alive() and "certificate verify failed" in wary.log)
        with Service(Settings(database_url=database_url, broker_url=trusted)) as service:
            assert service.wait(service.submit(validate(studies.study())).id, 60).status == "succeeded"
        assert "chunk=" not in wary.log
        assert SECRET not in wary.log + sure.log
    finally:
        for worker in workers:
            worker.kill()


def test_a_lost_message_is_sent_again_even_if_the_queue_cannot_be_counted(tmp_path, monkeypatch):
    def refuse(self, queue):
        raise TransportDown("no count")

    sent, send = [], Embedded.send
    monkeypatch.setattr(Embedded, "backlog", refuse)
    monkeypatch.setattr(Embedded, "send", lambda *message: send(*message) if sent else sent.append(message))
    with Service(Settings(home=tmp_path, threads=1, lease_seconds=1)) as service:
        assert service.wait(service.submit(validate(studies.study())).id, 60).status == "succeeded"


@pytest.fixture(scope="module")
def logged():
    records = []
    handler = logging.Handler()
    handler.emit = lambda record: records.append(handler.format(record))
    logging.root.addHandler(handler)
    yield records
    logging.root.removeHandler(handler)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(password=passwords, form=st.sampled_from([":{}@{}/0?{}", "default:{}@{}?{}", "{1}/0?{2}&password={0}"]))
@example(password=f"{SECRET};x", form=":{}@{}/0?{}")
def test_no_password_for_redis_is_shown(redis, logged, password, form):
    def url(written):
        return "rediss://" + form.format(written, f"127.0.0.1:{redis.port}", "ssl_cert_reqs=none")

    assert RedisAddress.parse(url(quote(password, safe=""))).password == password
    try:
        accepted = Settings(broker_url=url(password)).broker_url
    except BanditgridError as error:
        said = traceback.format_exception(error)
    else:
        address = RedisAddress.parse(accepted)
        assert (address.host, address.port) == ("127.0.0.1", redis.port)
        assert len(said := refusals(accepted)) == 2
    assert SECRET not in "".join(said + logged)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(password=passwords, form=st.sampled_from(["banditgrid:{}@{}/postgres", "banditgrid@{1}/postgres?password={0}"]))
def test_no_password_for_postgres_is_shown(postgres, logged, password, form):
    url = "postgresql://" + form.format(password, f"127.0.0.1:{postgres.port}")
    with pytest.raises(BanditgridError) as caught:
        assert (parse_url(url).host, parse_url(url).port) == ("127.0.0.1", postgres.port)
        with closing(Database(url, postgres.folder)) as database, database.reading():
            pass
    assert SECRET not in "".join(traceback.format_exception(caught.value) + logged)
