"""Storing a new experiment, submitted or imported, once for each idempotency key."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    insert,
)
from sqlalchemy.exc import IntegrityError

from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.tables import Rows
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.model import Spec
from banditgrid.store.chunks import Work, add
from banditgrid.store.commits import write_rows
from banditgrid.store.database import Database, Now, Record
from banditgrid.store.datasets import hold
from banditgrid.store.errors import KeyReused
from banditgrid.store.experiments import RECORD, check_room, ending, named
from banditgrid.store.models import Origin
from banditgrid.store.schema import FORMAT, experiments, manifests


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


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


class Submissions:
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
                    check_room(connection, owner, most_unfinished)
                    connection.execute(insert(manifests), {"experiment": id, "data": manifest_bytes})
                    write_rows(connection, id, manifest, inherited.rows if inherited else ())
                    if work:
                        add(connection, id, work)
                    else:
                        connection.execute(ending(named(id)).values(status="succeeded", started_at=Now()))
                    return connection.execute(RECORD.where(named(id))).one()
            except IntegrityError:
                if key_hash is None:
                    raise
            if (earlier := self._with_key(key_hash, values["request_hash"])) is not None:
                return earlier

    def _with_key(self, key_hash: str, request_hash: str) -> Record | None:
        query = RECORD.add_columns(experiments.c.request_hash).where(experiments.c.idempotency_hash == key_hash)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        if row is not None and row.request_hash != request_hash:
            raise KeyReused(f"this Idempotency-Key belongs to experiment {row.id}, which has another spec")
        return row
