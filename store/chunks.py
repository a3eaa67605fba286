"""The life of a chunk: pending -> queued -> running -> gone, its results stored by the transaction that removes it.

A queued or running chunk has a deadline, after which it may be put back to pending. So a chunk can be played twice,
but only the first to remove its row stores anything.

An experiment begins as one pending chunk. A chunk is cut as it is queued, to the size of the workers that it is sent
to. Its pieces get new ids, so a worker that still plays it whole stores nothing.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, column, delete, exists, func, insert, select, update

from banditgrid.core.running.chunks import Chunk
from banditgrid.store import workers
from banditgrid.store.database import Database, Now, Record
from banditgrid.store.schema import chunks, experiments, unfinished
from banditgrid.store.workers import WorkerInfo

MOST_ATTEMPTS = 10


class Work(NamedTuple):
    """A chunk, and what it counts for in the experiment's progress."""

    chunk: Chunk
    pulls: int
    share: float

    def record(self) -> dict[str, Any]:
        return self.chunk._asdict() | {"pulls": self.pulls, "share": self.share}


class Claim(NamedTuple):
    id: int
    experiment: str
    attempt: int
    chunk: Chunk


class ChunkCount(NamedTuple):
    """The chunks of one experiment that have the same state and holder."""

    experiment: str
    state: str
    holder: str | None
    number: int
    share: float
    overdue: bool
    attempts: int


_PENDING = {"state": "pending", "holder": None, "deadline": None}
_wanted = exists().where(experiments.c.id == chunks.c.experiment, unfinished)
_first_claim = column("experiment").in_(select(experiments.c.id).where(experiments.c.status == "queued"))
_deadline = Now() + bindparam("seconds")

# These run for every chunk, so they are built once.
_DEMAND = (
    select(*experiments.c["id", "engine_version", "needs", "owner", "seconds"])
    .where(unfinished)
    .order_by(experiments.c.served_at.nulls_first(), experiments.c.number)
)
_COUNTS = (
    select(*chunks.c["experiment", "state", "holder"], func.count())
    .add_columns(func.sum(chunks.c.share), func.min(chunks.c.deadline) < Now(), func.max(chunks.c.attempts))
    .where(_wanted)
    .group_by(*chunks.c["experiment", "state", "holder"])
)
_SERVE = update(experiments).where(experiments.c.id == bindparam("of"), unfinished).values(served_at=Now())
_NEXT_PENDING = (
    select(*chunks.c["id", "attempts", "error", "done", "pulls", "share"], *chunks.c[Chunk._fields])
    .where(chunks.c.experiment == bindparam("of"), chunks.c.state == "pending", chunks.c.attempts < MOST_ATTEMPTS)
    .order_by(chunks.c.first, chunks.c.first_run)
    .limit(bindparam("places"))
    .with_for_update(skip_locked=True)
)
_QUEUE = (
    update(chunks)
    .where(chunks.c.id == bindparam("chunk"))
    .values(state="queued", holder=bindparam("queue"), deadline=_deadline)
)
REMOVE = delete(chunks).where(chunks.c.id == bindparam("chunk"))
_ADD = insert(chunks).values(deadline=_deadline).returning(*chunks.c["id", "state"])
_COUNT_CUT = (
    update(experiments)
    .where(experiments.c.id == bindparam("of"))
    .values(
        share_cut=experiments.c.share_cut + bindparam("more_share"),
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
    .where(experiments.c.id == bindparam("of"), experiments.c.status == "queued")
    .values(status="running", started_at=func.coalesce(experiments.c.started_at, Now()), clocked_at=Now())
)
# A locked chunk is being stored. Over a slow link, waiting for that would cost the worker's other leases.
_held = select(chunks.c.id).where(chunks.c.id == bindparam("chunk"), chunks.c.holder == bindparam("worker"))
_RENEW = (
    update(chunks)
    .where(chunks.c.id.in_(_held.with_for_update(skip_locked=True)), _wanted)
    .values(
        deadline=_deadline,
        # A retry starts again from nothing, but progress never goes back.
        done=case((chunks.c.done < bindparam("part"), bindparam("part")), else_=chunks.c.done),
    )
)


class Chunks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def survey(self) -> tuple[Sequence[Record], list[ChunkCount]]:
        """The unfinished experiments, longest unserved first, and their chunks."""
        with self._database.reading() as connection:
            demand = connection.execute(_DEMAND).all()
            return demand, [ChunkCount(*row) for row in connection.execute(_COUNTS)] if demand else []

    def counts(self) -> dict[str, int]:
        counts = {"pending": 0, "queued": 0, "running": 0}
        for count in self.survey()[1]:
            counts[count.state] += count.number
        return counts

    def experiments_in_play(self) -> int:
        query = select(func.count(chunks.c.experiment.distinct())).where(chunks.c.state == "running", _wanted)
        with self._database.reading() as connection:
            return connection.execute(query).scalar_one()

    def queue(
        self, experiment: str, split: Callable[[Work], list[Work]], queue: str, places: int, seconds: float
    ) -> list[int]:
        """Mark up to `places` chunks as sent to `queue`. Each is the first piece that `split` makes of pending work."""
        sent = {"state": "queued", "holder": queue}
        with self._database.writing() as connection:
            if not connection.execute(_SERVE, {"of": experiment}).rowcount:  # also locks out other schedulers
                return []
            ids: list[int] = []
            for row in connection.execute(_NEXT_PENDING, {"of": experiment, "places": places}).all():
                pieces, rest = _cut(
                    Work(Chunk(*row[-len(Chunk._fields) :]), row.pulls, row.share), split, places - len(ids)
                )
                if len(pieces) == 1 and not rest:
                    connection.execute(_QUEUE, {"chunk": row.id, "queue": queue, "seconds": seconds})
                    ids.append(row.id)
                else:
                    connection.execute(REMOVE, {"chunk": row.id})
                    kept = {"attempts": row.attempts, "error": row.error, "done": row.done, "seconds": seconds}
                    records = [piece.record() | sent for piece in pieces] + [piece.record() for piece in rest]
                    added = connection.execute(_ADD, [_new(experiment) | kept | record for record in records])
                    ids += sorted(id for id, state in added if state == "queued")
                if len(ids) == places:
                    break
            return ids

    def claim(self, id: int, worker: WorkerInfo, seconds: float) -> Claim | None:
        """Take a lease, unless the message is stale or a duplicate, or was meant for another kind of worker."""
        values = {"chunk": id, "queue": worker.queue, "worker": worker.name, "seconds": seconds}
        with self._database.reading() as connection:  # a transaction around it would take two more round trips
            if (row := connection.execute(_CLAIM, values).one_or_none()) is None:
                return None
            experiment, attempt, first, *chunk = row
            if first:
                connection.execute(_START, {"of": experiment})
        return Claim(id, experiment, attempt, Chunk(*chunk))

    def renew(self, worker: WorkerInfo, progress: Mapping[int, float], seconds: float) -> list[int]:
        """Report a worker, and what part of each of its chunks is done. Returns the chunks that it should give up."""
        values = {"worker": worker.name, "seconds": seconds}
        with self._database.writing() as connection:
            workers.report(connection, worker, seconds)
            return [
                id
                for id, done in sorted(progress.items())
                if not connection.execute(_RENEW, values | {"chunk": id, "part": done}).rowcount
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

    def take_back(self, experiment: str, queue: str) -> Sequence[Record]:
        """Free the chunks that wait in a queue, so that other workers can have them."""
        return self._put_back(chunks.c.experiment == experiment, chunks.c.state == "queued", chunks.c.holder == queue)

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


def add(connection: Connection, experiment: str, work: Work, **values: object) -> int:
    """Give new work its row, and return its id."""
    if work.pulls:
        connection.execute(_COUNT_CUT, {"of": experiment, "more_pulls": work.pulls, "more_share": work.share})
    id: int = connection.execute(_ADD, _new(experiment) | work.record() | values).one().id
    return id


def _new(experiment: str) -> dict[str, Any]:
    return {"experiment": experiment, "state": "pending", "holder": None, "seconds": 0.0}


def _cut(work: Work, split: Callable[[Work], list[Work]], most: int) -> tuple[list[Work], list[Work]]:
    """Up to so many pieces, and what is left."""
    pieces: list[Work] = []
    uncut = [work]
    while uncut and len(pieces) < most:
        piece, *rest = split(uncut.pop())
        pieces.append(piece)
        uncut += reversed(rest)
    return pieces, uncut
