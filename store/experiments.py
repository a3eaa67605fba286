"""Stored experiments: reading, ending and removing them."""

import json
import re
from bisect import bisect
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    Update,
    cast,
    delete,
    exists,
    func,
    select,
    update,
)

from banditgrid.core.errors import QueryError
from banditgrid.core.results.manifest import Manifest
from banditgrid.core.spec.domains import Bools
from banditgrid.core.spec.model import Spec, validate
from banditgrid.core.spec.plugins.supplied import pinned
from banditgrid.store import clock
from banditgrid.store.database import Database, Now, Record
from banditgrid.store.errors import Incompatible, NotFound, TooManyUnfinished
from banditgrid.store.models import Status
from banditgrid.store.schema import FORMAT, chunks, experiments, manifests, pages, partials, summary, unfinished

_LISTED_BYTES = 2**22
_FIRST_DELETED_ROWS = 4096

_own_chunks = chunks.c.experiment == experiments.c.id

# Finished chunks leave no row, and no counter that every worker would queue for: progress is what was cut, less
# what is still to do.
_pulls_done = cast(chunks.c.pulls * chunks.c.done, BigInteger)
_pulls_left = select(func.coalesce(func.sum(chunks.c.pulls - _pulls_done), 0)).where(_own_chunks)
_share_left = select(func.coalesce(func.sum(chunks.c.share * (1 - chunks.c.done)), 0)).where(_own_chunks)
_share_done = experiments.c.share_cut - _share_left.scalar_subquery()
_leased = exists().where(_own_chunks, chunks.c.state == "running", chunks.c.deadline > Now())
_STATE = select(
    *experiments.c["id", "status", "error", "pulls_total", "engine_version", "needs"],
    *experiments.c["seconds_played", "recent_seconds", "recent_from"],
    (experiments.c.pulls_cut - _pulls_left.scalar_subquery()).label("pulls_done"),
    _share_done.label("share_done"),
    _leased.label("leased"),
)
RECORD = _STATE.add_columns(
    *experiments.c[
        "number", "name", "owner", "stored_bytes", "cells", "spec", "origin", "created_at", "started_at", "finished_at"
    ]
)
_playing = select(experiments.c.id).where(experiments.c.status == "running", _leased)
_TICK = (
    update(experiments)
    .where(experiments.c.id.in_(_playing.with_for_update(skip_locked=True, key_share=True)))
    .values(clock.tick(_share_done))
)

_STORED_BYTES = sum(
    (
        select(func.coalesce(func.sum(func.length(table.c.data)), 0))
        .where(table.c.experiment == experiments.c.id)
        .scalar_subquery()
        for table in (pages, partials)
    ),
    experiments.c.spec_bytes + func.coalesce(func.length(experiments.c.text), 0),
)


def _well_formed(id: str) -> bool:
    """Other text names no experiment, and some of it (NUL) cannot even be sent to Postgres."""
    return re.fullmatch("[0-9a-z]{1,32}", id) is not None


def named(id: str) -> ColumnElement[bool]:
    if not _well_formed(id):
        raise NotFound.experiment(id)
    return experiments.c.id == id


class Owned(NamedTuple):
    by: str | None
    """None for the administrator."""


class Experiments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: str) -> Record:
        with self._database.reading() as connection:
            row = connection.execute(RECORD.where(named(id))).first()
        if row is None:
            raise NotFound.experiment(id)
        return row

    def states(self, ids: Collection[str]) -> Sequence[Record]:
        with self._database.reading() as connection:
            return connection.execute(_STATE.where(experiments.c.id.in_([*filter(_well_formed, ids)]))).all()

    def newest(
        self, limit: int, cursor: str | None, status: Status | None, owned: Owned | None
    ) -> tuple[Sequence[Record], str | None]:
        """A page of experiments, and the cursor of the next. Large specs make it shorter than `limit`."""
        query = select(*experiments.c["number", "spec_bytes"]).order_by(experiments.c.number.desc()).limit(limit + 1)
        if cursor is not None:
            if not re.fullmatch("[0-9]{1,18}", cursor):
                raise QueryError(f"the cursor {cursor[:80]!r} is not the `next` of an earlier page")
            query = query.where(experiments.c.number < int(cursor))
        if owned is not None:
            query = query.where(experiments.c.owner == owned.by)
        if status is not None:
            query = query.where(experiments.c.status == status)
        with self._database.reading() as connection:
            found = connection.execute(query).all()
            count = min(limit, max(1, bisect(list(accumulate(size for _, size in found)), _LISTED_BYTES)))
            numbers = [number for number, _ in found[:count]]
            page = RECORD.where(experiments.c.number.in_(numbers)).order_by(experiments.c.number.desc())
            return connection.execute(page).all(), str(numbers[-1]) if len(found) > count else None

    def counts(self) -> dict[str, int]:
        query = select(experiments.c.status, func.count()).group_by(experiments.c.status)
        with self._database.reading() as connection:
            return dict(connection.execute(query).all())

    def manifest(self, id: str) -> Manifest:
        query = select(experiments.c.format, manifests.c.data).join(manifests).where(named(id))
        return Manifest.from_bytes(self._stored(id, query.execution_options(binary=True)).data)

    def spec(self, id: str) -> tuple[Spec, int]:
        """It names the engine version that began it. With its length as JSON."""
        row = self._stored(
            id, select(*experiments.c["format", "spec", "spec_bytes", "engine_version", "needs"]).where(named(id))
        )
        with pinned(row.needs):
            return validate(row.spec).model_copy(update={"engine_version": row.engine_version}), row.spec_bytes

    def left_out(self, id: str) -> Bools | None:
        """The cells that it does not play, if there are any."""
        row = self._stored(id, select(*experiments.c["format", "cells", "left_out"]).where(named(id)))
        return (
            None if row.left_out is None else np.unpackbits(np.frombuffer(row.left_out, np.uint8), count=row.cells) > 0
        )

    def text(self, id: str) -> str:
        """The spec as it was submitted; or, if that was not kept, as JSON without the names that were filled in."""
        row = self._stored(id, select(*experiments.c["format", "text", "spec"]).where(named(id)))
        if row.text is not None:
            return str(row.text)
        agents = [
            {key: value for key, value in agent.items() if key != "name" or value != agent["policy"]}
            for agent in row.spec["agents"]
        ]
        return json.dumps(row.spec | {"agents": agents})

    def _stored(self, id: str, query: Select[*tuple[Any, ...]]) -> Record:
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        if row is None:
            raise NotFound.experiment(id)
        if row.format != FORMAT:
            raise Incompatible(f"experiment {id} is stored in format {row.format}; upgrade banditgrid to read it")
        return row

    def tick(self) -> None:
        """Wind on the clocks of those that are being played. Any number of processes may do so."""
        with self._database.writing() as connection:
            connection.execute(_TICK)

    def restart_pace(self, ids: Collection[str]) -> None:
        chosen = (
            select(experiments.c.id).where(experiments.c.id.in_(ids)).with_for_update(skip_locked=True, key_share=True)
        )
        with self._database.writing() as connection:
            connection.execute(
                update(experiments).where(experiments.c.id.in_(chosen)).values(clock.new_pace(_share_done))
            )

    def end(self, id: str, status: Status, error: str | None = None) -> None:
        """Cancel or fail an experiment, unless it has ended. Its chunks stay, so that it can be resumed."""
        self._end(named(id), status=status, error=error)

    def succeed(self, id: str) -> bool:
        """End an experiment if nothing of it is left to do."""
        return self._end(named(id), ~exists().where(_own_chunks), status="succeeded")

    def _end(self, *conditions: ColumnElement[bool], **values: str | None) -> bool:
        with self._database.writing() as connection:
            return connection.execute(ending(*conditions).values(**values)).rowcount == 1

    def reopen(self, id: str, most_unfinished: int) -> None:
        """Let a cancelled or failed experiment go on from where it stopped."""
        stopped = experiments.c.status.in_(["cancelled", "failed"])
        afresh = {"status": "queued", "error": None, "finished_at": None, "stored_bytes": None}
        statement = update(experiments).where(named(id), stopped).values(afresh).returning(experiments.c.owner)
        with self._database.writing() as connection:
            if (row := connection.execute(statement).first()) is not None:
                check_room(connection, row.owner, most_unfinished)
                connection.execute(update(chunks).where(chunks.c.experiment == id).values(attempts=0, error=None))

    def delete(self, id: str) -> None:
        """On a full disk each step makes room for the next. If one fails, the experiment can still be read whole."""
        own_rows, rows = delete(summary).where(summary.c.experiment == id), _FIRST_DELETED_ROWS
        with self._database.deleting() as connection:
            connection.execute(ending(named(id)).values(status="cancelled"))
            cells = connection.scalar(select(experiments.c.cells).where(named(id))) or 0
        while rows < cells:
            with self._database.deleting() as connection:
                connection.execute(own_rows.where(summary.c.cell < rows))
            rows *= 2
        with self._database.deleting() as connection:
            if not connection.execute(delete(experiments).where(named(id))).rowcount:
                raise NotFound.experiment(id)
            connection.execute(own_rows)


def ending(*conditions: ColumnElement[bool]) -> Update:
    statement = update(experiments).where(unfinished, *conditions)
    return statement.values(finished_at=Now(), stored_bytes=_STORED_BYTES, **clock.STOP)


def check_room(connection: Connection, owner: str | None, most: int) -> None:
    if connection.execute(select(func.count()).where(unfinished, experiments.c.owner == owner)).scalar_one() > most:
        raise TooManyUnfinished(
            f"there are already {most:,} unfinished experiments of this owner, which is the limit "
            "(BANDITGRID_MAX_UNFINISHED); wait for one to end, or cancel one"
        )
