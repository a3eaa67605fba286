"""The chunk state machine, a step at a time, on both databases."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from sqlalchemy import func, select, update

from banditgrid.core.drivers.control import Control
from banditgrid.core.errors import Stopped
from banditgrid.core.running.chunks import first_round, next_round
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import Finished, conclude, play
from banditgrid.core.spec.model import validate
from banditgrid.store import clock, parts, schema
from banditgrid.store.chunks import Chunks
from banditgrid.store.commits import Commits
from banditgrid.store.experiments import Experiments
from banditgrid.store.submissions import Submissions
from banditgrid.store.workers import WorkerInfo
from banditgrid.worker.plans import Workload
from tests.support import studies

ANN, BOB = (WorkerInfo(name, "host", "queue", True, 1, 1, {}) for name in ("ann", "bob"))
EXPIRED = -1.0


class Job:
    def __init__(self, database, spec, pieces=0.1):
        self.database = database
        self.chunks, self.commits, self.experiments = Chunks(database), Commits(database), Experiments(database)
        self.plan = Plan(validate(spec))
        self.workload, self.seconds = Workload(self.plan), self.plan.work / pieces
        self.id = (
            Submissions(database)
            .add(self.plan.spec, self.plan, self.workload.measured(first_round(self.plan)), None, None, 99)
            .id
        )

    def queue(self, places=1, seconds=60.0, power=1):
        split = partial(self.workload.split, seconds=power * self.seconds, threads=1)
        return self.chunks.queue(self.id, split, "queue", places, seconds)

    def play(self, claim):
        return [play(self.plan, part, 1, Control()) for part in claim.chunk.subtrees()]

    def finish(self, claim, partials=None):
        outcome = conclude(self.plan, claim.chunk, partials or self.play(claim))
        if isinstance(outcome, Finished):
            self.commits.results(claim, self.plan.manifest, outcome.tables)
        else:
            self.commits.next_round(claim, outcome.partial, self.workload.measured(next_round(self.plan, outcome)))

    def do(self, claim):
        """What a worker does with a chunk."""
        if claim.chunk.is_whole:
            self.finish(claim)
        elif conclusion := self.commits.part(claim, self.play(claim), "ann", 60):
            self.finish(conclusion, self.commits.parts(conclusion))

    def count(self, table):
        with self.database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(table))

    def pulls_done(self):
        return int(self.experiments.get(self.id).pulls_done)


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
    assert job.chunks.claim(*job.queue(), WorkerInfo("cy", "host", "another queue", True, 1, 2, {}), 60) is None


def test_schedulers_at_once_cut_each_chunk_once(database):
    job = Job(database, studies.many_cells(60), pieces=20)
    with ThreadPoolExecutor(4) as pool:
        ids = [id for batch in pool.map(lambda _: job.queue(3), range(20)) for id in batch]
    claimed = sorted(job.chunks.claim(id, ANN, 60).chunk for id in ids)
    assert [cell for chunk in claimed for cell in range(chunk.first, chunk.stop)] == list(range(60))
    assert len(claimed) == 20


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
    job.chunks.renew(ANN, {id: 0.25}, 60)
    job.chunks.recover_from_crash("ann")
    (piece,) = job.queue(power=0.01)
    job.chunks.claim(piece, BOB, 60)
    job.chunks.renew(BOB, {piece: 0.01}, 60)
    assert job.pulls_done() == 2 * 64 * 200 / 4


def test_the_clock_runs_only_while_a_worker_plays(job):
    def after(seconds):
        with job.database.writing() as connection:
            connection.execute(update(schema.experiments).values(clocked_at=schema.experiments.c.clocked_at - seconds))
        job.experiments.tick()
        return job.experiments.get(job.id)

    assert after(3600).seconds_played == 0  # queued
    (id,) = job.queue()
    job.chunks.claim(id, ANN, 60)
    assert clock.seconds_left(after(0)) is None
    for done in (0.1, 0.2, 0.3):  # the longest tick is 2 s, so these are 5% a second however slow the test is
        job.chunks.renew(ANN, {id: done}, 60)
        playing = after(2)
    assert clock.seconds_left(playing) == pytest.approx(14, rel=0.2)

    job.chunks.renew(ANN, {id: 0.3}, EXPIRED)
    assert after(3600).seconds_played == playing.seconds_played  # an outage
    job.experiments.end(job.id, "cancelled")
    assert clock.seconds_left(after(3600)) is None
    job.experiments.reopen(job.id, 99)
    job.chunks.expire_leases()
    claim = job.chunks.claim(*job.queue(), BOB, 60)
    resumed = after(0)
    assert resumed.seconds_played == pytest.approx(6 + 2, abs=2)  # with one tick for the outage
    assert clock.seconds_left(resumed) == pytest.approx(14, rel=0.4)

    after(2)  # spent compiling
    job.experiments.restart_pace([job.id])
    for done in (0.4, 0.5):
        assert clock.seconds_left(job.experiments.get(job.id)) is None
        job.chunks.renew(BOB, {claim.id: done}, 60)
        playing = after(2)
    assert clock.seconds_left(playing) == pytest.approx(10, rel=0.1)


def test_a_spec_whose_text_was_not_kept_names_no_agent_after_its_policy(database):
    agents = [{"policy": "greedy"}, {"policy": "greedy", "name": "mine"}]
    job = Job(database, studies.study(grid={"left": [0.3]}, agents=agents))
    data = json.loads(job.experiments.text(job.id))
    assert [agent.get("name") for agent in data["agents"]] == [None, "mine"]
    assert validate(data) == job.plan.spec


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
    played = [(claim, job.play(claim), "ann", 60) for claim in claims]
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
    (conclusion,) = filter(None, [job.commits.part(claim, job.play(claim), "ann", 60) for claim in claims])
    left = [part.stop_run - part.first_run for part in job.commits.parts(conclusion)]
    assert left == [16 * 1024, 4 * 1024, 1024, 512]
    job.finish(conclusion, job.commits.parts(conclusion))
    assert studies.stored_bits(database_url, job.id) == studies.undisturbed_bits(spec)


def test_a_strong_workers_chunk_is_cut_again_for_weak_ones_and_its_late_result_is_dropped(database, database_url):
    spec = studies.many_cells(60)
    job = Job(database, spec, pieces=20)
    strong = job.chunks.claim(*job.queue(power=100), ANN, EXPIRED)
    assert (strong.chunk.first, strong.chunk.stop) == (0, 60)
    job.chunks.expire_leases()
    claims = [job.chunks.claim(id, BOB, 60) for id in job.queue(99)]
    assert [claim.attempt for claim in claims] == [2] * 20
    job.do(strong)
    assert job.count(schema.pages) == 0
    for claim in claims:
        job.do(claim)
    assert job.experiments.succeed(job.id)
    assert studies.stored_bits(database_url, job.id) == studies.undisturbed_bits(spec)


@pytest.mark.parametrize(
    "spec", [studies.many_runs(20_001), studies.many_cells(7, runs=9_999)], ids=["rounds", "cells"]
)
def test_workers_of_any_power_in_any_order_change_no_bit_and_lose_no_progress(database, database_url, spec):
    job, dice, held, shares = Job(database, spec, pieces=300), random.Random(1), [], [0]
    while not job.experiments.succeed(job.id):
        held += [job.chunks.claim(id, ANN, 60) for id in job.queue(dice.randint(1, 2), power=dice.choice([1, 7, 100]))]
        claim = held.pop(dice.randrange(len(held)))
        job.chunks.hand_back(claim.id, "ann") if dice.random() < 0.2 else job.do(claim)
        shares.append(round(job.experiments.get(job.id).share_done, 12))
    assert shares == sorted(shares)
    assert studies.stored_bits(database_url, job.id) == studies.undisturbed_bits(spec)
    with database.reading() as connection:
        assert job.pulls_done() == 200 * connection.scalar(select(func.sum(schema.summary.c.runs)))
    assert shares[-1] == pytest.approx(job.pulls_done() / job.plan.pulls)  # all pulls cost the same here


def test_progress_counts_work_and_not_pulls(database):
    arms = [{"family": "bernoulli", "p": 0.5, "count": "$arms"}]
    spec = studies.study(grid={"arms": [2, 2000]}, bandit={"arms": arms}, agents=[{"policy": "thompson"}])
    job = Job(database, spec, pieces=10)
    cheap = job.chunks.claim(*job.queue(), ANN, 60)
    job.chunks.renew(ANN, {cheap.id: 1.0}, 60)
    assert job.pulls_done() == job.plan.pulls / 2
    assert 0 < job.experiments.get(job.id).share_done < 0.01  # a draw for each of 2 arms, and for each of 2,000
