"""Experiments: accepting, reading, ending and removing them."""

import hashlib
import json
import re
import secrets
from bisect import bisect
from collections.abc import Collection, Iterable, Sequence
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
    insert,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from banditgrid.core.errors import QueryError
from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.tables import Rows
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Bools
from banditgrid.core.spec.model import Spec, validate
from banditgrid.core.spec.plugins.supplied import pinned
from banditgrid.store import clock
from banditgrid.store.chunks import Work, add
from banditgrid.store.commits import write_rows
from banditgrid.store.database import Database, Now, Record
from banditgrid.store.datasets import hold
from banditgrid.store.errors import Incompatible, KeyReused, NotFound, TooManyUnfinished
from banditgrid.store.models import Origin, Status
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
_RECORD = _STATE.add_columns(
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


def _named(id: str) -> ColumnElement[bool]:
    if not _well_formed(id):
        raise NotFound.experiment(id)
    return experiments.c.id == id


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


class Owned(NamedTuple):
    by: str | None
    """None for the administrator."""


class Inherited(NamedTuple):
    origin: Origin
    rows: Iterable[tuple[str, Rows]] = ()
    """Pieces of tables, each with its table's name. They are read once, as they are stored."""


class Imported(NamedTuple):
    """An experiment that was played elsewhere, perhaps with code that is not here."""

    spec: dict[str, Any]
    engine_version: int
    needs: dict[str, str]
    manifest: Manifest
    pulls: int
    inherited: Inherited


class Experiments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        request: Spec,
        plan: Plan,
        work: Work | None,
        key: str | None,
        owner: str | None,
        most_unfinished: int,
        text: str | None = None,
        inherited: Inherited | None = None,
    ) -> Record:
        """Store `plan`, made from `request`, and return its experiment; or the owner's one that has this `key`."""
        asked = [request.to_data(), inherited.origin.experiment] if inherited else request.to_data()
        left_out = np.isin(np.arange(plan.cells), plan.order, invert=True) if inherited else None
        values = {
            "spec": plan.spec.to_data(),
            "text": text,
            "engine_version": plan.spec.engine,
            "needs": plan.needs,
            "request_hash": _hash(asked),
            "pulls_total": plan.pulls,
            "seconds": plan.work,
            "left_out": None if left_out is None else np.packbits(left_out).tobytes(),
        }
        return self._insert(values, plan.manifest, work, inherited, key, owner, most_unfinished)

    def add_imported(self, imported: Imported, key: str | None, owner: str | None, most_unfinished: int) -> Record:
        values = {
            "spec": imported.spec,
            "engine_version": imported.engine_version,
            "needs": imported.needs,
            "request_hash": _hash(["import", imported.inherited.origin.experiment]),
            "pulls_total": imported.pulls,
            "pulls_cut": imported.pulls,
            "seconds": 0,
        }
        return self._insert(values, imported.manifest, None, imported.inherited, key, owner, most_unfinished)

    def _insert(
        self,
        values: dict[str, Any],
        manifest: Manifest,
        work: Work | None,
        inherited: Inherited | None,
        key: str | None,
        owner: str | None,
        most_unfinished: int,
    ) -> Record:
        """In one transaction with the rows that it inherits. Without `work`, it has then succeeded."""
        id = "e" + secrets.token_hex(6)  # the letter keeps spreadsheets and YAML from reading it as a number
        key_hash = None if key is None else _hash(key if owner is None else [owner, key])
        spec, manifest_bytes = values["spec"], manifest.to_bytes()
        dataset = spec["bandit"].get("data", {}).get("id")
        usual = {
            "id": id,
            "name": spec.get("name"),
            "owner": owner,
            "dataset": dataset,
            "status": "queued",
            "format": FORMAT,
            "spec_bytes": len(json.dumps(spec)),
            "idempotency_hash": key_hash,
            "cells": manifest.grid.cells,
            "origin": inherited.origin.model_dump() if inherited else None,
            "created_at": Now(),
            "pulls_cut": 0,
            "share_cut": 0,
        }
        statement = insert(experiments).values(usual | values)
        while True:  # again only if the key's experiment was deleted just now
            try:
                with self._database.writing(slow=inherited is not None) as connection:
                    if dataset:
                        hold(connection, dataset)
                    connection.execute(statement)  # early, so that a retry is recognised even when there is no room
                    _check_room(connection, owner, most_unfinished)
                    connection.execute(insert(manifests), {"experiment": id, "data": manifest_bytes})
                    write_rows(connection, id, manifest, inherited.rows if inherited else ())
                    if work:
                        add(connection, id, work)
                    else:
                        connection.execute(_ending(_named(id)).values(status="succeeded", started_at=Now()))
                    return connection.execute(_RECORD.where(_named(id))).one()
            except IntegrityError:
                if key_hash is None:
                    raise
            if (earlier := self._with_key(key_hash, values["request_hash"])) is not None:
                return earlier

    def _with_key(self, key_hash: str, request_hash: str) -> Record | None:
        query = _RECORD.add_columns(experiments.c.request_hash).where(experiments.c.idempotency_hash == key_hash)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        if row is not None and row.request_hash != request_hash:
            raise KeyReused(f"this Idempotency-Key belongs to experiment {row.id}, which has another spec")
        return row

    def get(self, id: str) -> Record:
        with self._database.reading() as connection:
            row = connection.execute(_RECORD.where(_named(id))).first()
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
            page = _RECORD.where(experiments.c.number.in_(numbers)).order_by(experiments.c.number.desc())
            return connection.execute(page).all(), str(numbers[-1]) if len(found) > count else None

    def counts(self) -> dict[str, int]:
        query = select(experiments.c.status, func.count()).group_by(experiments.c.status)
        with self._database.reading() as connection:
            return dict(connection.execute(query).all())

    def manifest(self, id: str) -> Manifest:
        query = select(experiments.c.format, manifests.c.data).join(manifests).where(_named(id))
        return Manifest.from_bytes(self._stored(id, query.execution_options(binary=True)).data)

    def spec(self, id: str) -> tuple[Spec, int]:
        """It names the engine version that began it. With its length as JSON."""
        row = self._stored(
            id, select(*experiments.c["format", "spec", "spec_bytes", "engine_version", "needs"]).where(_named(id))
        )
        with pinned(row.needs):
            return validate(row.spec).model_copy(update={"engine_version": row.engine_version}), row.spec_bytes

    def left_out(self, id: str) -> Bools | None:
        """The cells that it does not play, if there are any."""
        row = self._stored(id, select(*experiments.c["format", "cells", "left_out"]).where(_named(id)))
        return (
            None if row.left_out is None else np.unpackbits(np.frombuffer(row.left_out, np.uint8), count=row.cells) > 0
        )

    def text(self, id: str) -> str:
        """The spec as it was submitted; or, if that was not kept, as JSON without the names that were filled in."""
        row = self._stored(id, select(*experiments.c["format", "text", "spec"]).where(_named(id)))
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

    def end(self, id: str, status: Status, error: str | None = None) -> None:
        """Cancel or fail an experiment, unless it has ended. Its chunks stay, so that it can be resumed."""
        self._end(_named(id), status=status, error=error)

    def succeed(self, id: str) -> bool:
        """End an experiment if nothing of it is left to do."""
        return self._end(_named(id), ~exists().where(_own_chunks), status="succeeded")

    def _end(self, *conditions: ColumnElement[bool], **values: str | None) -> bool:
        with self._database.writing() as connection:
            return connection.execute(_ending(*conditions).values(**values)).rowcount == 1

    def reopen(self, id: str, most_unfinished: int) -> None:
        """Let a cancelled or failed experiment go on from where it stopped."""
        stopped = experiments.c.status.in_(["cancelled", "failed"])
        afresh = {"status": "queued", "error": None, "finished_at": None, "stored_bytes": None}
        statement = update(experiments).where(_named(id), stopped).values(afresh).returning(experiments.c.owner)
        with self._database.writing() as connection:
            if (row := connection.execute(statement).first()) is not None:
                _check_room(connection, row.owner, most_unfinished)
                connection.execute(update(chunks).where(chunks.c.experiment == id).values(attempts=0, error=None))

    def delete(self, id: str) -> None:
        """On a full disk each step makes room for the next. If one fails, the experiment can still be read whole."""
        own_rows, rows = delete(summary).where(summary.c.experiment == id), _FIRST_DELETED_ROWS
        with self._database.deleting() as connection:
            connection.execute(_ending(_named(id)).values(status="cancelled"))
            cells = connection.scalar(select(experiments.c.cells).where(_named(id))) or 0
        while rows < cells:
            with self._database.deleting() as connection:
                connection.execute(own_rows.where(summary.c.cell < rows))
            rows *= 2
        with self._database.deleting() as connection:
            if not connection.execute(delete(experiments).where(_named(id))).rowcount:
                raise NotFound.experiment(id)
            connection.execute(own_rows)


def _ending(*conditions: ColumnElement[bool]) -> Update:
    ending = update(experiments).where(unfinished, *conditions)
    return ending.values(finished_at=Now(), stored_bytes=_STORED_BYTES, **clock.STOP)


def _check_room(connection: Connection, owner: str | None, most: int) -> None:
    if connection.execute(select(func.count()).where(unfinished, experiments.c.owner == owner)).scalar_one() > most:
        raise TooManyUnfinished(
            f"there are already {most:,} unfinished experiments of this owner, which is the limit "
            "(BANDITGRID_MAX_UNFINISHED); wait for one to end, or cancel one"
        )
