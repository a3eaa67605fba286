"""Each fault, in the middle of two experiments, on real processes."""

import threading

import psycopg
import pytest

from tests.cluster.odd_command import ODD_WORKER
from tests.support import faults, studies
from tests.support.cluster import running_cluster
from tests.support.processes import until
from tests.support.servers import PASSWORD

SPECS = [studies.many_cells(200), studies.many_runs(2**18)]


@pytest.fixture(scope="module")
def cluster():
    with running_cluster(workers=0, **faults.SETTINGS) as running:
        for _ in range(2):
            running.add_worker(ODD_WORKER)
        yield running


@pytest.fixture(scope="module")
def expected():
    return [studies.undisturbed_bits(spec) for spec in SPECS]


@pytest.mark.parametrize("fault", faults.FAULTS, ids=lambda fault: fault.__name__)
def test_experiments_finish_with_the_same_bits(cluster, expected, fault):
    cluster.wait_for_workers()
    api, worker = cluster.api, cluster.workers[0]
    gate, waiting = cluster.folder / "gate", [cluster.folder / f"waiting-{each.pid}" for each in cluster.workers]
    for mark in waiting:
        mark.unlink(missing_ok=True)
    gate.touch()
    ids = [api.submit(spec) for spec in SPECS]
    until(lambda: all(mark.exists() for mark in waiting), what="every worker to be inside a chunk")
    assert not any(api.get(id)["finished_at"] for id in ids)

    threading.Timer(0.2, gate.unlink).start()  # so that chunks end while the fault lasts
    fault(cluster, worker)

    for id, bits in zip(ids, expected, strict=True):
        experiment = api.wait(id)
        assert experiment["status"] == "succeeded", experiment["error"]
        assert studies.stored_bits(cluster.database_url, id) == bits
    progress = api.get(ids[0])["progress"]
    assert progress["pulls_done"] == progress["pulls_total"] == 200 * 10_000 * 200
    with psycopg.connect(cluster.database_url) as connection:
        assert connection.execute("SELECT count(*) FROM summary WHERE experiment = %s", ids[:1]).fetchone() == (200,)
    assert all(process.alive for process in cluster.workers)
    assert not any(PASSWORD in process.log for process in [api, *cluster.workers])


def test_an_experiment_accepted_with_redis_down_is_not_lost(cluster):
    cluster.wait_for_workers()
    cluster.redis.kill()
    id = cluster.api.submit(studies.study())
    until(lambda: "Redis is unavailable" in (cluster.api.get(id)["waiting"] or ""), what="the status to say why")
    assert cluster.api.get(id)["status"] == "queued"
    cluster.redis.start()
    assert cluster.api.wait(id)["status"] == "succeeded"


def test_the_api_starts_with_postgres_down_and_asks_for_patience(cluster):
    cluster.postgres.kill()
    cluster.api.kill()
    http = cluster.api.start().http
    answers = [http.post("/v1/experiments", json=studies.study()), http.get("/v1/experiments"), http.get("/readyz")]
    cluster.postgres.start()
    for answer in answers:
        assert answer.status_code == 503
        assert "Retry-After" in answer.headers
        assert PASSWORD not in answer.text
    cluster.api.run(studies.study())


def test_a_frozen_postgres_gives_an_answer_and_not_a_hang(cluster):
    cluster.postgres.freeze()
    try:
        assert cluster.api.http.get("/v1/experiments", timeout=30).status_code == 503
    finally:
        cluster.postgres.thaw()
