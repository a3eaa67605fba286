"""The chunk state machine, a step at a time, on both databases."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from banditgrid.core.drivers.control import Control
from banditgrid.core.errors import Stopped
from banditgrid.core.running.chunks import Cutting
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import conclude, play
from banditgrid.core.spec.model import validate
from banditgrid.store import parts, schema
from banditgrid.store.chunks import Chunks
from banditgrid.store.commits import Commits
from banditgrid.store.experiments import Experiments
from banditgrid.store.workers import Member
from tests.support import studies

ANN, BOB = (Member(name, "host", "queue", True, 1, 1, {}) for name in ("ann", "bob"))
EXPIRED = -1.0


class Job:
    def __init__(self, database, spec, pieces=0.1):
        self.database = database
        self.chunks, self.commits, self.experiments = Chunks(database), Commits(database), Experiments(database)
        self.plan = Plan(validate(spec))
        self.cutting = Cutting(self.plan, self.plan.work / pieces)
        cutting = {"chunk_seconds": self.plan.work / pieces, "chunk_threads": 1, "chunks_total": self.cutting.count}
        self.id = self.experiments.add(self.plan.spec, self.plan, cutting, None, 10)

    def queue(self, places=1, seconds=60.0):
        return self.chunks.queue(self.id, self.plan, self.cutting, "queue", places, seconds)

    def play(self, claim):
        return play(self.plan, claim.chunk, 1, Control())

    def finish(self, claim, partials=None):
        outcome = conclude(self.plan, claim.chunk, partials or [self.play(claim)])
        self.commits.results(claim, self.plan, outcome.tables)

    def count(self, table):
        with self.database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(table))

    def pulls_done(self):
        return self.experiments.get(self.id).pulls_done


@pytest.fixture
def job(database):
    """One chunk of two cells."""
    return Job(database, studies.study())


def test_one_of_many_claims_wins(job):
    (id,) = job.queue()
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: job.chunks.claim(id, ANN, 60), range(6)))
    assert claims.count(None) == 5
    assert job.experiments.get(job.id).status == "running"


def test_a_worker_of_another_kind_cannot_claim(job):
    assert job.chunks.claim(*job.queue(), Member("cy", "host", "another queue", True, 1, 2, {}), 60) is None


def test_schedulers_at_once_cut_each_chunk_once(database):
    job = Job(database, studies.many_cells(60), pieces=20)
    with ThreadPoolExecutor(4) as pool:
        ids = [id for batch in pool.map(lambda _: job.queue(3), range(job.cutting.count)) for id in batch]
    claimed = sorted(job.chunks.claim(id, ANN, 60).chunk for id in ids)
    assert claimed == sorted(map(job.cutting.chunk, range(job.cutting.count)))


def test_only_a_lease_that_was_not_renewed_expires(job):
    (id,) = job.queue()
    job.chunks.claim(id, ANN, EXPIRED)
    assert job.chunks.renew(ANN, {id: 0}, 60) == []
    assert job.chunks.expire_leases() == []
    job.chunks.renew(ANN, {id: 0}, EXPIRED)
    assert job.chunks.expire_leases() == [(id, job.id)]
    assert job.chunks.renew(ANN, {id: 0}, 60) == [id]


def test_the_first_result_wins_even_after_its_lease(job):
    (id,) = job.queue()
    late = job.chunks.claim(id, ANN, EXPIRED)
    job.chunks.expire_leases()
    again = job.chunks.claim(*job.queue(), BOB, 60)
    assert (late.attempt, again.attempt, again.id) == (1, 2, id)
    assert not job.experiments.succeed(job.id)
    job.finish(late)
    job.finish(again)
    assert job.count(schema.summary) == 2
    assert job.experiments.succeed(job.id)
    assert job.pulls_done() == 2 * 64 * 200


def test_lost_messages_and_chunks_handed_back_use_up_no_attempt(job):
    (id,) = job.queue(seconds=EXPIRED)
    assert job.chunks.forget_overdue_messages(["queue"]) == [(id, job.id)]
    job.chunks.claim(*job.queue(), ANN, 60)
    job.chunks.hand_back(id, "ann")
    assert job.chunks.claim(*job.queue(), BOB, 60).attempt == 1


def test_progress_does_not_go_back_on_a_retry(job):
    (id,) = job.queue()
    job.chunks.claim(id, ANN, 60)
    job.chunks.renew(ANN, {id: 1000}, 60)
    job.chunks.recover_from_crash("ann")
    job.chunks.claim(*job.queue(), BOB, 60)
    job.chunks.renew(BOB, {id: 10}, 60)
    assert job.pulls_done() == 1000


@pytest.mark.parametrize("deleted", [False, True])
def test_nothing_is_stored_for_an_experiment_that_has_ended(job, deleted):
    claim = job.chunks.claim(*job.queue(), ANN, 60)
    job.experiments.delete(job.id) if deleted else job.experiments.end(job.id, "cancelled")
    assert job.chunks.renew(ANN, {claim.id: 0}, 60) == [claim.id]
    with pytest.raises(Stopped):
        job.finish(claim)
    assert job.count(schema.summary) == job.count(schema.pages) == 0


def test_of_parts_stored_at_once_and_twice_exactly_one_leads_to_the_conclusion(database, database_url):
    spec = studies.study(runs=200_000, grid={"left": [0.3]})
    job = Job(database, spec, pieces=6)
    claims = [job.chunks.claim(id, ANN, 60) for id in job.queue(99)]
    played = [(claim, job.plan, job.play(claim), "ann", 60) for claim in claims]
    assert len(played) > 2
    with ThreadPoolExecutor(6) as pool:
        (conclusion,) = filter(None, pool.map(lambda part: job.commits.part(*part), played * 2))
    assert not job.experiments.succeed(job.id)
    job.finish(conclusion, job.commits.parts(conclusion))
    assert job.experiments.succeed(job.id)
    assert studies.stored_bits(database_url, job.id) == studies.undisturbed_bits(spec)
    assert job.count(schema.partials) == job.count(schema.ranges) == job.count(schema.chunks) == 0


@pytest.mark.parametrize("seed", range(2))
def test_parts_merge_as_they_arrive_in_any_order(database, database_url, monkeypatch, seed):
    monkeypatch.setattr(parts, "PIECE_BYTES", 5000)
    spec = studies.study(runs=21 * 1024 + 512, grid={"left": [0.3]})
    job = Job(database, spec, pieces=24)
    claims = [job.chunks.claim(id, ANN, 60) for id in job.queue(99)]
    assert len(claims) == 22
    random.Random(seed).shuffle(claims)
    (conclusion,) = filter(None, [job.commits.part(claim, job.plan, job.play(claim), "ann", 60) for claim in claims])
    left = [part.stop_run - part.first_run for part in job.commits.parts(conclusion)]
    assert left == [16 * 1024, 4 * 1024, 1024, 512]
    job.finish(conclusion, job.commits.parts(conclusion))
    assert studies.stored_bits(database_url, job.id) == studies.undisturbed_bits(spec)
