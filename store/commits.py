"""Storing what a chunk found. Each function is one transaction, and does nothing if another worker was first."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select, text

from banditgrid.core.chunks import Chunk
from banditgrid.core.errors import Stopped
from banditgrid.core.partial import Partial
from banditgrid.core.plan import Plan
from banditgrid.core.tables import Rows
from banditgrid.store import summary_rows
from banditgrid.store.chunks import Claim, add
from banditgrid.store.database import Database
from banditgrid.store.experiments import unfinished
from banditgrid.store.pages import encode
from banditgrid.store.schema import chunks, experiments, pages, partials, ranges

# The lock holds off a delete, and comes before the chunk's so that the two cannot deadlock.
_STILL_WANTED = (
    select(experiments.c.id)
    .where(experiments.c.id == bindparam("owner"), unfinished)
    .with_for_update(read=True, key_share=True)
)
_REMOVE = delete(chunks).where(chunks.c.id == bindparam("chunk"))
_COUNT_RUNS = text("""
    INSERT INTO ranges (experiment, "first", runs_done) VALUES (:experiment, :first, :runs)
    ON CONFLICT (experiment, "first") DO UPDATE SET runs_done = ranges.runs_done + excluded.runs_done
    RETURNING runs_done
""")


def is_whole(chunk: Chunk) -> bool:
    return chunk.first_run == 0 and chunk.stop_run == chunk.goal


def is_conclusion(chunk: Chunk) -> bool:
    """A chunk with no runs: what is left to do for a range of cells once all its parts are stored."""
    return chunk.first_run == chunk.stop_run and not is_whole(chunk)


class Commits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def results(self, claim: Claim, plan: Plan, tables: dict[str, Rows]) -> None:
        """Finish a range of cells."""
        with self._database.writing() as connection:
            if not _remove(connection, claim):
                return
            for name, rows in tables.items():
                for page in encode(claim.experiment, name, rows):
                    connection.execute(insert(pages), page)
            summary_rows.write(connection, claim.experiment, plan, tables["summary"])
            if not is_whole(claim.chunk):
                _forget_parts(connection, claim)

    def part(self, claim: Claim, plan: Plan, partial: Partial, worker: str, seconds: float) -> Claim | None:
        """Store some of a range's runs. Whoever stores the last of them gets the claim to its conclusion.

        That is a chunk like any other, so if this worker dies first, another concludes.
        """
        chunk = claim.chunk
        data = partial.to_bytes()
        with self._database.writing() as connection:
            if not _remove(connection, claim):
                return None
            if _add_part(connection, claim, chunk.first_run, chunk.stop_run, data) < chunk.goal:
                return None
            conclusion = chunk._replace(first_run=chunk.goal, stop_run=chunk.goal)
            held = {"state": "running", "holder": worker, "seconds": seconds, "attempts": 1}
            (id,) = add(connection, claim.experiment, plan, [conclusion], 0, **held)
        return Claim(id, claim.experiment, 1, conclusion)

    def next_round(self, claim: Claim, plan: Plan, so_far: Partial, more: Sequence[Chunk]) -> None:
        """Keep a range's merged runs, and add the chunks that `precision` still asks for."""
        data = so_far.to_bytes()
        with self._database.writing() as connection:
            if _remove(connection, claim):
                _forget_parts(connection, claim)
                _add_part(connection, claim, 0, claim.chunk.goal, data)
                add(connection, claim.experiment, plan, more)

    def parts(self, claim: Claim) -> Iterator[Partial]:
        """A range's stored parts in the order of their runs, read one at a time."""
        query = (
            select(partials.c.data)
            .where(partials.c.experiment == claim.experiment, partials.c.first == claim.chunk.first)
            .where(partials.c.first_run == bindparam("run"))
            .execution_options(binary=True)
        )
        run = 0
        while run < claim.chunk.goal:
            with self._database.reading() as connection:
                data = connection.scalar(query, {"run": run})
            if data is None:
                raise Stopped("another worker has concluded these cells")
            yield (partial := Partial.from_bytes(data))
            run = partial.stop_run


def _remove(connection: Connection, claim: Claim) -> bool:
    if connection.scalar(_STILL_WANTED, {"owner": claim.experiment}) is None:
        raise Stopped("the experiment has ended")
    return connection.execute(_REMOVE, {"chunk": claim.id}).rowcount == 1


def _add_part(connection: Connection, claim: Claim, first_run: int, stop_run: int, data: bytes) -> int:
    """Returns how many of the range's runs are now stored. The count's row makes the last two parts take turns."""
    key = {"experiment": claim.experiment, "first": claim.chunk.first}
    connection.execute(insert(partials), key | {"first_run": first_run, "data": data})
    return int(connection.execute(_COUNT_RUNS, key | {"runs": stop_run - first_run}).scalar_one())


def _forget_parts(connection: Connection, claim: Claim) -> None:
    for table in (partials, ranges):
        connection.execute(
            delete(table).where(table.c.experiment == claim.experiment, table.c.first == claim.chunk.first)
        )
