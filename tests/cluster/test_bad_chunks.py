"""Chunks that fail, and workers that must not take a chunk."""

import re

import pytest

from tests.cluster.odd_command import ODD_WORKER
from tests.support import faults, studies
from tests.support.cluster import running_cluster
from tests.support.processes import until


@pytest.fixture(scope="module")
def cluster():
    with running_cluster(workers=0, **faults.SETTINGS) as running:
        yield running


def test_an_experiment_waits_for_a_worker_that_gives_the_same_bits_and_says_so(cluster):
    api = cluster.api
    id = api.submit(studies.study())
    assert "none is live" in api.get(id)["waiting"]

    unfit = [cluster.add_worker(ODD_WORKER, DEFECT=defect) for defect in ("another engine", "another policy")]
    cluster.wait_for_workers()
    experiment = api.get(id, wait=1)
    assert experiment["status"] == "queued"
    assert "the same source of epsilon_greedy" in experiment["waiting"]

    cluster.add_worker(ODD_WORKER)
    experiment = api.wait(id)
    assert (experiment["status"], experiment["waiting"]) == ("succeeded", None)
    for worker in unfit:
        assert id not in worker.log
        assert worker.end() == 0
    assert len(api.workers()) == 1


@pytest.fixture
def api(cluster):
    if not any(worker.alive for worker in cluster.workers):
        cluster.add_worker(ODD_WORKER)
    return cluster.api


# A crash is noticed by the child's replacement or by the end of the lease, whichever comes first.
@pytest.mark.parametrize(("name", "cause"), [("raises", "MemoryError: no room"), ("crashes", "crashed|died")])
def test_a_chunk_that_always_fails_ends_its_experiment_and_harms_no_other(cluster, api, name, cause):
    spec = studies.many_cells(100)
    innocent, guilty = api.submit(spec), api.submit(studies.study(name=name))
    experiment = api.wait(guilty)
    assert experiment["status"] == "failed"
    assert re.search(cause, experiment["error"])
    assert api.wait(innocent)["status"] == "succeeded"
    assert studies.stored_bits(cluster.database_url, innocent) == studies.undisturbed_bits(spec)
    until(lambda: f"experiment={guilty} chunk=" in cluster.workers[-1].log, what="the log to name the chunk")


def test_split_cells_are_concluded_although_a_process_dies_after_storing_their_last_part(cluster, api):
    spec = studies.study(name="dies before concluding", runs=2**21)
    id = api.run(spec)
    assert (cluster.folder / "died before concluding").exists()
    assert studies.stored_bits(cluster.database_url, id) == studies.undisturbed_bits(spec)


def test_a_worker_whose_child_is_spawned_as_on_macos_plays_and_leaves(cluster):
    for worker in cluster.workers:
        worker.kill()
    worker = cluster.add_worker(ODD_WORKER, DEFECT="no fork")
    spec = studies.many_cells(20)
    assert studies.stored_bits(cluster.database_url, cluster.api.run(spec)) == studies.undisturbed_bits(spec)
    id = cluster.api.submit(studies.one_long_game())
    until(lambda: cluster.api.get(id)["status"] == "running")
    assert any("spawn" in " ".join(child.cmdline()) for child in worker.children())
    assert worker.end() == 0
    assert "handed back" in worker.log
