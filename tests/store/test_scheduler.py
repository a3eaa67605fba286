"""The scheduler's turns, with workers that are only rows, on both databases."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banditgrid.core.running.chunks import work
from banditgrid.core.spec.register import fingerprints
from banditgrid.core.version import ENGINE_VERSION
from banditgrid.service.scheduler import Scheduler
from banditgrid.service.shares import Demand, FairShares
from banditgrid.settings import Settings
from banditgrid.store.workers import WorkerInfo
from banditgrid.worker.plans import Plans
from tests.store.test_chunks import Job
from tests.support import studies


def share(places, in_flight, experiments):
    return FairShares().give(places, [Demand(id, None, 1.0, in_flight.get(id, 0)) for id in experiments])


def test_owners_get_equal_shares_however_many_experiments_they_have():
    demand = [*(Demand(f"a{n}", "a", 1.0, 0) for n in range(50)), Demand("b0", "b", 9.0, 0), Demand("b1", "b", None, 2)]
    given = FairShares().give(10, demand)
    assert (given["b0"], given["b1"], given.total(), max(given[f"a{n}"] for n in range(50))) == (4, 0, 10, 1)


def test_small_experiments_and_the_longest_unserved_take_turns():
    shares, demand = FairShares(), [Demand("large", None, 1e6, 0), Demand("small", None, 0.1, 0)]
    assert [id for _ in range(4) for id in shares.give(1, demand)] == ["small", "large"] * 2


def test_places_go_to_those_with_the_fewest_chunks_in_flight():
    assert share(4, {"busy": 3}, ["busy", "new"]) == {"new": 3, "busy": 1}
    assert share(1, {}, ["longest unserved", "other"]) == {"longest unserved": 1}


names = st.sampled_from("abcde")


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 20), st.dictionaries(names, st.integers(0, 6)), st.lists(names, min_size=1, unique=True))
def test_no_place_is_wasted_and_none_could_be_moved_to_someone_with_less(places, in_flight, experiments):
    given = share(places, in_flight, experiments)
    assert given.total() == places
    after = {id: in_flight.get(id, 0) + given[id] for id in experiments}
    assert all(after[lucky] <= after[id] + 1 for lucky in given for id in experiments)


class Bench:
    """A transport that keeps what it is sent."""

    def __init__(self, database, spec, **powers):
        self.job, self.messages, self.workers = Job(database, spec), {name: [] for name in powers}, {}
        for name, power in powers.items():
            device = "cpu" if power == 1 else "a GPU"
            self.workers[name] = WorkerInfo(
                name, "host", name, True, 1, ENGINE_VERSION, fingerprints(), device, 1, power
            )
            self.job.chunks.renew(self.workers[name], {}, 600)
        self.scheduler = Scheduler(database, Plans(database), self, Settings(), lambda id: True)

    def reachable(self, live):
        return live

    def send(self, queue, chunk):
        self.messages[queue].append(chunk)

    def announce(self, ended):
        pass

    def take(self, name):
        """A worker's next chunk."""
        self.scheduler._turn()
        while self.messages[name]:
            if claim := self.job.chunks.claim(self.messages[name].pop(0), self.workers[name], 600):
                return claim
        return None

    def seconds(self, name, claim):
        return work(self.job.plan, claim.chunk) / self.workers[name].power


@pytest.mark.parametrize(
    "spec", [studies.many_cells(2000, runs=10**7), studies.study(runs=10**9)], ids=["cells", "runs"]
)
def test_workers_a_hundredfold_apart_get_chunks_of_like_seconds_and_end_together(database, spec):
    bench = Bench(database, spec, slow=1, other=1, fast=100)
    ideal, now, playing, lengths = bench.job.plan.work / 102, 0.0, {}, []
    while True:
        for name in bench.workers:
            if name not in playing and (claim := bench.take(name)):
                lengths.append(bench.seconds(name, claim))
                playing[name] = now + lengths[-1], claim
        if not playing:
            break
        now, claim = playing.pop(min(playing, key=lambda name: playing[name][0]))
        bench.job.commits.results(claim, bench.job.plan.manifest, {})
    assert bench.job.experiments.get(bench.job.id).status == "succeeded"
    assert ideal > 2
    assert max(lengths) <= 1.5
    assert now < ideal + 0.5


def test_a_small_experiment_is_among_the_next_three_chunks_however_many_wait(database):
    bench = Bench(database, studies.endless(), one=1)
    for _ in range(30):
        Job(database, studies.endless())
    bench.take("one")
    bench.scheduler._turn()
    small = Job(database, studies.study())
    assert small.id in [bench.take("one").experiment for _ in range(3)]


def test_what_a_gpu_cannot_play_is_cut_for_its_cores(database):
    bench = Bench(database, studies.many_cells(50_000, method="exact", steps=300, record={"every": 1}), fast=100)
    assert bench.job.plan.work > 50
    assert work(bench.job.plan, bench.take("fast").chunk) <= 1.5


def test_a_chunk_does_not_wait_for_a_busy_worker_while_another_kind_is_idle(database):
    bench = Bench(database, studies.one_long_game() | {"runs": 64}, one=1)
    bench.take("one")
    bench.scheduler._turn()
    (waiting,) = bench.messages["one"]
    bench.workers["two"], bench.messages["two"] = (
        WorkerInfo("two", "host", "two", True, 1, ENGINE_VERSION, fingerprints()),
        [],
    )
    bench.job.chunks.renew(bench.workers["two"], {}, 600)
    assert (bench.take("two") or bench.take("two")).id == waiting
