"""The statistics of a range of cells whose runs are spread over chunks, until the last of those is done.

Runs merge along a fixed binary tree. A part joins its sibling as soon as both exist, so a range holds a few parts for
each worker however many chunks it has, and the order of arrival changes no bit.
"""

import sys
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

from sqlalchemy import Connection, bindparam, delete, insert, select, text

from banditgrid.core.errors import Stopped
from banditgrid.core.results.partial import Partial, merged
from banditgrid.core.results.tree import joins_at
from banditgrid.store.schema import partials, ranges

PIECE_BYTES = 2**22  # keeps each statement short, and within what a column can hold
_HELD_BYTES = 2**27  # a larger part passes through a temporary file

_of_range = (partials.c.experiment == bindparam("owner")) & (partials.c.first == bindparam("range"))
_of_part = _of_range & (partials.c.first_run == bindparam("run"))
_PIECES = select(*partials.c["first_run", "stop_run", "piece"]).where(_of_range).order_by("first_run", "piece")
_READ = select(partials.c.data).where(_of_part, partials.c.piece == bindparam("number")).execution_options(binary=True)
_REMOVE = delete(partials).where(_of_part)
_COUNT_RUNS = text("""
    INSERT INTO ranges (experiment, "first", runs_done) VALUES (:owner, :range, :runs)
    ON CONFLICT (experiment, "first") DO UPDATE SET runs_done = ranges.runs_done + excluded.runs_done
    RETURNING runs_done
""")


class Parts:
    def __init__(self, connection: Connection, experiment: str, first: int) -> None:
        self._connection, self._experiment, self._first = connection, experiment, first
        self._key = {"owner": experiment, "range": first}

    def add(self, part: Partial) -> int:
        """Returns how many of the range's runs are now stored. The count's row makes workers take turns."""
        count = self._key | {"runs": part.stop_run - part.first_run}
        runs_done: int = self._connection.execute(_COUNT_RUNS, count).scalar_one()
        stored = self._stored()
        while runs := next((runs for runs in stored if _are_siblings(runs, part)), None):
            part = merged([part, self._read(runs, stored.pop(runs))])
            self._connection.execute(_REMOVE, self._key | {"run": runs.start})
        self._write(part)
        return runs_done

    def all(self, goal: int) -> Iterator[Partial]:
        """Runs 0 to `goal` in order, read a part at a time."""
        stored = self._stored()
        if sum(map(len, stored)) != goal:
            raise Stopped("another worker has concluded these cells")
        return (self._read(runs, pieces) for runs, pieces in stored.items())

    def clear(self) -> None:
        for table in (partials, ranges):
            self._connection.execute(delete(table).filter_by(experiment=self._experiment, first=self._first))

    def _stored(self) -> dict[range, int]:
        """Each part's runs, and its number of pieces."""
        return {range(first, stop): piece + 1 for first, stop, piece in self._connection.execute(_PIECES, self._key)}

    def _read(self, runs: range, pieces: int) -> Partial:
        with SpooledTemporaryFile(_HELD_BYTES) as buffer:
            for number in range(pieces):
                if (data := self._connection.scalar(_READ, self._key | {"run": runs.start, "number": number})) is None:
                    raise Stopped("another worker has concluded these cells")
                buffer.write(data)
            buffer.seek(0)
            return Partial.read(buffer)

    def _write(self, part: Partial) -> None:
        record = {"experiment": self._experiment, "first": self._first}
        record |= {"first_run": part.first_run, "stop_run": part.stop_run}
        with SpooledTemporaryFile(_HELD_BYTES) as buffer:
            part.write(buffer)
            buffer.seek(0)
            for piece, data in enumerate(iter(lambda: buffer.read(PIECE_BYTES), b"")):
                self._connection.execute(insert(partials), record | {"piece": piece, "data": data})


def _are_siblings(runs: range, part: Partial) -> bool:
    """A last part that is short of a whole subtree waits for the conclusion."""
    left, right = sorted([runs, range(part.first_run, part.stop_run)], key=lambda runs: runs.start)
    return left.stop == right.start and joins_at(right.start, right.stop, sys.maxsize) == left.start
