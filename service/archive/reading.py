"""An archive as a finished experiment to store. Its spec is held to the limits, and none of its code is run."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO, Any

from pydantic import ValidationError

from banditgrid.core.errors import BanditgridError, DataError, SpecError
from banditgrid.core.planning.dataset import Datasets
from banditgrid.core.running.outline import filled_in, outline
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.documents.parse import parse
from banditgrid.core.spec.limits import Limits
from banditgrid.service.archive import contents
from banditgrid.service.archive.contents import Contents, source_member
from banditgrid.service.archive.members import Members
from banditgrid.service.archive.tables import rows_of
from banditgrid.store.dataset_ids import dataset_id
from banditgrid.store.datasets import DatasetStore
from banditgrid.store.errors import NotFound
from banditgrid.store.models import Origin
from banditgrid.store.submissions import Imported, Inherited

_TEXT_PER_BODY = 8  # a spec grows by its defaults


@contextmanager
def unpacked(
    file: IO[bytes], limits: Limits, store: DatasetStore, datasets: Datasets, owner: str | None
) -> Iterator[Imported]:
    """Its rows are checked as they are read, so store them in one transaction, inside the block. Raises DataError."""
    try:
        members, most_text = Members(file, limits), _TEXT_PER_BODY * limits.body_bytes
        described = _contents(_json(members, contents.MANIFEST, limits, most_text))
        data = _json(members, contents.SPEC, limits, most_text)
        stopping = "summary" in described.tables and "stopped" in described.tables["summary"].columns
        _check_spec(data, described)
        with _with_dataset(data, members, limits, store, owner) as data:
            plan = Plan(outline(data, stopping), limits, datasets)
            origin = Origin(kind="import", experiment=described.experiment, cells=plan.cells, imported=True)
            manifest = replace(plan.manifest, sources=dict(_sources(members, described, most_text)))
            with rows_of(members, plan, _TEXT_PER_BODY * most_text) as rows:
                spec, inherited = filled_in(data, plan.spec), Inherited(origin, rows)
                yield Imported(spec, described.engine_version, described.policies, manifest, plan.pulls, inherited)
    except (DataError, SpecError) as error:
        raise DataError(f"the archive cannot be imported: {error}") from None


def _json(members: Members, name: str, limits: Limits, most_bytes: int) -> dict[str, Any]:
    try:
        data = parse(members.read(name, most_bytes), replace(limits, body_bytes=most_bytes), syntax="json")
    except SpecError as error:
        raise DataError(f"{name}: {error}") from None
    if not isinstance(data, dict):
        raise DataError(f"{name} is not a JSON object")
    return data


def _contents(data: dict[str, Any]) -> Contents:
    if data.get("format") != contents.FORMAT:
        raise DataError(f"it is not in format {contents.FORMAT}; if a later banditgrid wrote it, upgrade this one")
    try:
        return Contents.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        raise DataError(f"{contents.MANIFEST}: {json.dumps(fault['loc'])[:200]}: {fault['msg']}") from None


def _check_spec(data: dict[str, Any], described: Contents) -> None:
    spec = outline(data)
    if spec.seed is None:
        raise DataError("its spec has no seed")
    if spec.engine_version not in (None, described.engine_version):
        raise DataError("its spec and its manifest name different engine versions")
    if {agent["policy"] for agent in data["agents"]} != described.policies.keys():
        raise DataError("its spec and its manifest name different policies")


def _sources(members: Members, described: Contents, most_bytes: int) -> Iterator[tuple[str, str]]:
    for module in described.plugins:
        source = members.read(source_member(module), most_bytes)
        most_bytes -= len(source) + len(module)
        yield module, source.decode(errors="replace")


@contextmanager
def _with_dataset(
    data: dict[str, Any], members: Members, limits: Limits, store: DatasetStore, owner: str | None
) -> Iterator[dict[str, Any]]:
    """The spec, once its table is stored. That is removed again if the block fails.

    An id is the hash of the file first uploaded, which may have been CSV. Taking it on trust would let an archive put
    other rows in the place of somebody's file, so the table gets the id of its own bytes unless it is here already.
    """
    if (table := data["bandit"].get("data")) is None:
        yield data
        return
    with members.opened(contents.DATASET, limits.dataset_bytes) as file:
        own_id = dataset_id(file)
        known = next((id for id in (str(table.get("id")), own_id) if _hash_of(store, id) == own_id), None)
        id = known or store.add(file, None, owner, limits).id
    try:
        yield data | {"bandit": data["bandit"] | {"data": table | {"id": id}}}
    except BaseException:
        if not known:
            with suppress(BanditgridError):  # somebody has begun to use it
                store.delete(id, owner)
        raise


def _hash_of(store: DatasetStore, id: str) -> str | None:
    """Of the Parquet file that is stored under an id."""
    digest = hashlib.sha256()
    try:
        for piece in store.pieces(id):
            digest.update(piece)
    except NotFound:
        return None
    return digest.hexdigest()
