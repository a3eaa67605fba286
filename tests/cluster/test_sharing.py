"""Several people on one cluster."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support import studies
from tests.support.cluster import running_cluster
from tests.support.processes import until


@pytest.fixture(scope="module")
def cluster():
    """One worker, with leases too long to help any of these tests."""
    settings = {"BANDITGRID_THREADS": 1, "BANDITGRID_LEASE_SECONDS": 600, "BANDITGRID_CHUNK_SECONDS": 0.1}
    with running_cluster(workers=1, **settings) as running:
        yield running


def under_way(api, spec):
    id = api.submit(spec)
    until(lambda: api.get(id)["progress"]["pulls_done"], what="progress")
    return id


def chunks_of(cluster, id):
    with psycopg.connect(cluster.database_url) as connection:
        return connection.execute("SELECT state, attempts FROM chunks WHERE experiment = %s", [id]).fetchall()


def test_a_small_experiment_overtakes_one_of_days(cluster):
    api = cluster.api
    long = under_way(api, studies.endless())
    api.run(studies.study())
    assert api.get(long)["status"] == "running"
    assert len(chunks_of(cluster, long)) <= 6, "chunks are cut only as workers can take them"
    assert api.http.delete(f"/v1/experiments/{long}").is_success
    assert chunks_of(cluster, long) == []


def test_cancel_frees_the_core_inside_one_long_game(cluster):
    api = cluster.api
    id = under_way(api, studies.one_long_game())
    assert api.http.post(f"/v1/experiments/{id}/cancel").json()["status"] == "cancelled"
    until(lambda: chunks_of(cluster, id) == [("pending", 0)], what="the chunk to be handed back")
    progress = api.get(id)["progress"]
    assert progress["pulls_done"] < progress["pulls_total"] / 2
    api.run(studies.study())


def test_a_worker_goes_on_after_a_chunk_that_ended_while_redis_was_down(cluster):
    id = under_way(cluster.api, studies.one_long_game())
    cluster.redis.kill()
    cluster.api.http.post(f"/v1/experiments/{id}/cancel")
    until(lambda: chunks_of(cluster, id) == [("pending", 0)], what="the chunk to be handed back")
    cluster.api.get(cluster.api.submit(studies.study()), wait=0.3)
    cluster.redis.start()
    cluster.api.run(studies.study())


def test_concurrent_retries_with_one_key_make_one_experiment(cluster):
    unseeded = studies.study()
    del unseeded["seed"]

    def submit(_):
        return cluster.api.http.post("/v1/experiments", json=unseeded, headers={"Idempotency-Key": "k"}).json()["id"]

    with ThreadPoolExecutor(12) as pool:
        assert len(set(pool.map(submit, range(12)))) == 1


def test_workers_are_listed_with_their_speed(cluster):
    cluster.api.run(studies.many_cells(100))
    (worker,) = until(lambda: [each for each in cluster.api.workers() if each["pulls_per_second"]])
    assert (worker["threads"], worker["device"], worker["power"]) == (1, "cpu", worker["speed"])
    assert worker["chunks_done"] > 0


@pytest.mark.parametrize("whole_group", [False, True])
def test_sigterm_hands_a_chunk_back_at_no_cost(cluster, whole_group):
    worker = cluster.workers[0]
    id = under_way(cluster.api, studies.one_long_game())
    if whole_group:
        for child in worker.children():
            child.send_signal(signal.SIGTERM)
    assert worker.end() == 0
    assert cluster.api.workers() == []
    ((state, attempts),) = chunks_of(cluster, id)
    assert (state != "running", attempts) == (True, 0)
    cluster.api.http.delete(f"/v1/experiments/{id}")
    worker.start()
