"""The life of a chunk: pending -> queued -> running -> gone, its results stored by the transaction that removes it.

A queued or running chunk has a deadline, after which it may be put back to pending. So a chunk can be played twice,
but only the first to remove its row stores anything.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, column, exists, func, insert, select, update

from banditgrid.core.running.chunks import Chunk, Cutting, pulls
from banditgrid.core.running.plan import Plan
from banditgrid.store import workers as members
from banditgrid.store.database import Database, Now, Record
from banditgrid.store.experiments import unfinished
from banditgrid.store.schema import chunks, experiments
from banditgrid.store.workers import Member

MOST_ATTEMPTS = 10


class Claim(NamedTuple):
    id: int
    experiment: str
    attempt: int
    chunk: Chunk


class Tally(NamedTuple):
    """The chunks of one experiment that have the same state and holder."""

    experiment: str
    state: str
    holder: str | None
    number: int
    overdue: bool
    attempts: int


_PENDING = {"state": "pending", "holder": None, "deadline": None}
_wanted = exists().where(experiments.c.id == chunks.c.experiment, unfinished)
_first_claim = column("experiment").in_(select(experiments.c.id).where(experiments.c.status == "queued"))
_deadline = Now() + bindparam("seconds")

# These run for every chunk, so they are built once.
_DEMAND = (
    select(
        *experiments.c["id", "engine_version", "needs"],
        (experiments.c.chunks_total - experiments.c.chunks_cut).label("uncut"),
    )
    .where(unfinished)
    .order_by(experiments.c.served_at.nulls_first(), experiments.c.number)
)
_TALLY = (
    select(*chunks.c["experiment", "state", "holder"], func.count())
    .add_columns(func.min(chunks.c.deadline) < Now(), func.max(chunks.c.attempts))
    .where(_wanted)
    .group_by(*chunks.c["experiment", "state", "holder"])
)
_SERVE = (
    update(experiments)
    .where(experiments.c.id == bindparam("owner"), unfinished)
    .values(served_at=Now())
    .returning(*experiments.c["chunks_cut", "chunks_total"])
)
_QUEUE_PENDING = (
    update(chunks)
    .where(
        chunks.c.id.in_(
            select(chunks.c.id)
            .where(chunks.c.experiment == bindparam("owner"), chunks.c.state == "pending")
            .where(chunks.c.attempts < MOST_ATTEMPTS)
            .order_by(chunks.c.id)
            .limit(bindparam("places"))
            .with_for_update(skip_locked=True)
        )
    )
    .values(state="queued", holder=bindparam("queue"), deadline=_deadline)
    .returning(chunks.c.id)
)
_ADD = insert(chunks).values(deadline=_deadline).returning(chunks.c.id)
_COUNT_CUT = (
    update(experiments)
    .where(experiments.c.id == bindparam("owner"))
    .values(
        chunks_cut=experiments.c.chunks_cut + bindparam("more_chunks"),
        pulls_cut=experiments.c.pulls_cut + bindparam("more_pulls"),
    )
)
_CLAIM = (
    update(chunks)
    .where(
        chunks.c.id == bindparam("chunk"), chunks.c.state == "queued", chunks.c.holder == bindparam("queue"), _wanted
    )
    .values(state="running", holder=bindparam("worker"), deadline=_deadline, attempts=chunks.c.attempts + 1)
    .returning(*chunks.c["experiment", "attempts"], _first_claim, *chunks.c[Chunk._fields])
)
_START = (
    update(experiments)
    .where(experiments.c.id == bindparam("owner"), experiments.c.status == "queued")
    .values(status="running", started_at=func.coalesce(experiments.c.started_at, Now()))
)
_RENEW = (
    update(chunks)
    .where(chunks.c.id == bindparam("chunk"), chunks.c.holder == bindparam("worker"), _wanted)
    .values(
        deadline=_deadline,
        # A retry starts again from nothing, but progress never goes back.
        pulls_done=case((chunks.c.pulls_done < bindparam("done"), bindparam("done")), else_=chunks.c.pulls_done),
    )
)


class Chunks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def survey(self) -> tuple[Sequence[Record], list[Tally]]:
        """The unfinished experiments, longest unserved first, and their chunks."""
        with self._database.reading() as connection:
            demand = connection.execute(_DEMAND).all()
            return demand, [Tally(*row) for row in connection.execute(_TALLY)] if demand else []

    def counts(self) -> dict[str, int]:
        counts = {"pending": 0, "queued": 0, "running": 0}
        for tally in self.survey()[1]:
            counts[tally.state] += tally.number
        return counts

    def queue(
        self, experiment: str, plan: Plan, cutting: Cutting, queue: str, places: int, seconds: float
    ) -> list[int]:
        """Mark chunks as sent to `queue`: pending ones, then newly cut ones, up to `places` in all."""
        values = {"owner": experiment, "queue": queue, "places": places, "seconds": seconds}
        with self._database.writing() as connection:
            if (row := connection.execute(_SERVE, {"owner": experiment}).first()) is None:  # also locks out others
                return []
            ids = list(connection.scalars(_QUEUE_PENDING, values))
            indices = range(row.chunks_cut, min(row.chunks_total, row.chunks_cut + places - len(ids)))
            fresh = [cutting.chunk(index) for index in indices]
            return ids + add(
                connection, experiment, plan, fresh, cut=len(fresh), state="queued", holder=queue, seconds=seconds
            )

    def claim(self, id: int, worker: Member, seconds: float) -> Claim | None:
        """Take a lease, unless the message is stale or a duplicate, or was meant for another kind of worker."""
        values = {"chunk": id, "queue": worker.queue, "worker": worker.name, "seconds": seconds}
        with self._database.reading() as connection:  # a transaction around it would take two more round trips
            if (row := connection.execute(_CLAIM, values).one_or_none()) is None:
                return None
            experiment, attempt, first, *chunk = row
            if first:
                connection.execute(_START, {"owner": experiment})
        return Claim(id, experiment, attempt, Chunk(*chunk))

    def renew(self, worker: Member, pulls_done: Mapping[int, int], seconds: float) -> list[int]:
        """Report a worker and its chunks' progress. Returns the chunks that it should give up."""
        values = {"worker": worker.name, "seconds": seconds}
        with self._database.writing() as connection:
            members.report(connection, worker, seconds)
            return [
                id
                for id, done in sorted(pulls_done.items())
                if not connection.execute(_RENEW, values | {"chunk": id, "done": done}).rowcount
            ]

    def hand_back(self, id: int, worker: str) -> None:
        """Give up a chunk that is not at fault, so the attempt does not count."""
        attempts = case((chunks.c.attempts > 0, chunks.c.attempts - 1), else_=0)
        self._put_back(chunks.c.id == id, chunks.c.holder == worker, attempts=attempts)

    def fail(self, id: int, worker: str, error: str) -> None:
        self._put_back(chunks.c.id == id, chunks.c.holder == worker, error=error)

    def recover_from_crash(self, worker: str) -> Sequence[Record]:
        """Free what a worker's previous process held."""
        error = "the process that played it crashed or was killed, perhaps for want of memory"
        return self._put_back(chunks.c.state == "running", chunks.c.holder == worker, error=error)

    def expire_leases(self) -> Sequence[Record]:
        error = "the worker that played it died or fell silent, perhaps for want of memory"
        return self._put_back(chunks.c.state == "running", chunks.c.deadline < Now(), error=error)

    def forget_overdue_messages(self, queues: Collection[str]) -> Sequence[Record]:
        return self._put_back(chunks.c.state == "queued", chunks.c.holder.in_(queues), chunks.c.deadline < Now())

    def last_error(self, experiment: str) -> str | None:
        """What went wrong with a chunk that has used up its attempts."""
        query = select(chunks.c.error).where(chunks.c.experiment == experiment).order_by(chunks.c.attempts.desc())
        with self._database.reading() as connection:
            error: str | None = connection.scalar(query.limit(1))
        return error

    def _put_back(self, *conditions: ColumnElement[bool], **values: object) -> Sequence[Record]:
        # A locked row is being committed or renewed, and is best left to whoever is doing that.
        chosen = select(chunks.c.id).where(*conditions).with_for_update(skip_locked=True)
        statement = update(chunks).where(chunks.c.id.in_(chosen)).values(_PENDING | values)
        with self._database.writing() as connection:
            return connection.execute(statement.returning(*chunks.c["id", "experiment"])).all()


def add(
    connection: Connection, experiment: str, plan: Plan, new: Sequence[Chunk], cut: int = 0, **values: object
) -> list[int]:
    """Give chunks their rows. `cut` says how many of them come from the experiment's first cutting."""
    if not new:
        return []
    sizes = [pulls(plan, chunk) for chunk in new]
    common = {"experiment": experiment, "state": "pending", "holder": None, "seconds": 0.0} | values
    records = [common | chunk._asdict() | {"pulls": size} for chunk, size in zip(new, sizes, strict=True)]
    if cut or any(sizes):
        connection.execute(_COUNT_CUT, {"owner": experiment, "more_chunks": cut, "more_pulls": sum(sizes)})
    return list(connection.scalars(_ADD, records))
