"""Experiments on a server, through its HTTP API."""

import json
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote

import httpx2

from banditgrid.client.connection import Connection, T
from banditgrid.client.policies import refuse_supplied
from banditgrid.client.specs import text_of
from banditgrid.core.errors import QueryError
from banditgrid.plots.view import View
from banditgrid.store import models
from banditgrid.store.dataset_ids import checked_dataset_id, dataset_id
from banditgrid.store.errors import Incompatible, InUse, NotFound

if TYPE_CHECKING:
    import pyarrow as pa

    from banditgrid.plots.figure import Figure

_EXPERIMENTS = "/v1/experiments"
_DATASETS = "/v1/datasets"
_READING_A_FILE = httpx2.Timeout(600, connect=5)
_TOKENS = "/v1/tokens"


class Remote:
    def __init__(self, url: str, token: str | None, patience: float) -> None:
        self._connection = Connection(url, token, patience)

    def submit(self, spec: object, idempotency_key: str | None, reuse: str | None = None) -> models.ExperimentInfo:
        refuse_supplied(spec)
        # Every repeat of the call carries the same key, so a lost answer makes no second experiment.
        key = quote(idempotency_key, safe="/:") if idempotency_key else uuid.uuid4().hex
        headers = {"Idempotency-Key": key, "Content-Type": "application/yaml"}  # which includes JSON
        request = {"content": text_of(spec), "headers": headers, "params": _query(reuse=reuse)}
        patient = {"timeout": _READING_A_FILE} if reuse else {}  # the rows are copied before it answers
        return models.ExperimentInfo(**self._json("POST", _EXPERIMENTS, **request, **patient))

    def estimate(self, spec: object) -> models.Estimate:
        refuse_supplied(spec)
        return models.Estimate(**self._json("POST", "/v1/estimates", json=spec))

    def get(self, id: str) -> models.ExperimentInfo:
        return self.wait(id, 0)

    def wait(self, id: str, seconds: float) -> models.ExperimentInfo:
        return models.ExperimentInfo(**self._json("GET", _path(id), params=_query(wait=seconds)))

    def list(self, limit: int, cursor: str | None, status: models.Status | None, mine: bool) -> models.ExperimentList:
        query = _query(limit=limit, cursor=cursor, status=status, mine=mine or None)
        return models.ExperimentList(**self._json("GET", _EXPERIMENTS, params=query))

    def cancel(self, id: str) -> models.ExperimentInfo:
        return models.ExperimentInfo(**self._json("POST", _path(id, "cancel")))

    def resume(self, id: str) -> models.ExperimentInfo:
        return models.ExperimentInfo(**self._json("POST", _path(id, "resume")))

    def delete(self, id: str) -> None:
        self.get(id)
        with suppress(NotFound):  # it was there, so an earlier try whose answer got lost has removed it
            self._connection.call("DELETE", _path(id), httpx2.Response.read)

    def check(self, id: str, table: str, agent: str | None, filters: Sequence[str], metrics: Sequence[str]) -> None:
        self._table(id, table, httpx2.Response.read, limit=1, agent=agent, filter=filters, metric=metrics)

    def read(self, id: str, table: str, agent: str | None, filters: Sequence[str]) -> "pa.RecordBatchReader":
        return self._table(id, table, _downloaded, format="parquet", partial=True, agent=agent, filter=filters)

    def game(
        self, id: str, run: int, agent: str | None, filters: Sequence[str], steps: int | None
    ) -> Mapping[str, Any]:
        return self._json("GET", _path(id, "runs", str(run)), params=_query(agent=agent, filter=filters, steps=steps))

    def plot(self, ids: Sequence[str], view: View) -> "Figure":
        from banditgrid.plots.figure import Figure

        choices = asdict(view) | {"with": ids[1:]}
        return Figure(self._json("GET", _path(ids[0], "plot"), params=_query(filter=choices.pop("filters"), **choices)))

    def report(self, id: str, agent: str | None, filters: Sequence[str]) -> str:
        query, headers = _query(agent=agent, filter=filters), {"Accept": "text/html"}
        page = self._connection.call("GET", _path(id, "report"), httpx2.Response.read, params=query, headers=headers)
        return page.decode()

    def export(self, id: str) -> Iterator[bytes]:
        return _pieces(self._connection.call("GET", _path(id, "archive"), _spooled))

    def import_archive(self, file: IO[bytes]) -> models.ExperimentInfo:
        headers = {"Content-Length": str(file.seek(0, os.SEEK_END)), "Idempotency-Key": uuid.uuid4().hex}
        request = {"content": _Rewound(file), "headers": headers, "timeout": _READING_A_FILE}
        return models.ExperimentInfo(**self._json("POST", "/v1/archives", **request))

    def sample(self, id: str, cells: int | None) -> models.ExperimentInfo:
        request = {"params": _query(cells=cells), "headers": {"Idempotency-Key": uuid.uuid4().hex}}
        return models.ExperimentInfo(**self._json("POST", _path(id, "samples"), **request))

    def verification(self, sample: str) -> models.Verification:
        return models.Verification(**self._json("GET", _path(sample, "verification"), timeout=_READING_A_FILE))

    def create_token(self, name: str, read_only: bool) -> str:
        return str(self._json("POST", _TOKENS, params=_query(name=name, read_only=read_only))["token"])

    def tokens(self) -> Sequence[models.Token]:
        return [models.Token(**token) for token in self._json("GET", _TOKENS)["items"]]

    def revoke_token(self, name: str) -> None:
        self._connection.call("DELETE", f"{_TOKENS}/{models.token_name(name)}", httpx2.Response.read)

    def upload(self, file: IO[bytes], name: str | None) -> models.DatasetInfo:
        with suppress(NotFound):  # a file that the server has is not sent again
            return models.DatasetInfo(**self._json("GET", f"{_DATASETS}/{dataset_id(file)}"))
        headers = {"Content-Length": str(file.seek(0, os.SEEK_END))}  # so that too large a file is refused at once
        request = {"content": _Rewound(file), "params": _query(name=name), "headers": headers}
        return models.DatasetInfo(**self._json("POST", _DATASETS, timeout=_READING_A_FILE, **request))

    def datasets(self) -> Sequence[models.DatasetInfo]:
        return models.DatasetList(**self._json("GET", _DATASETS)).items

    def delete_dataset(self, id: str) -> None:
        path = f"{_DATASETS}/{checked_dataset_id(id)}"
        self._json("GET", path)
        try:
            with suppress(NotFound):
                self._connection.call("DELETE", path, httpx2.Response.read)
        except Incompatible as error:  # what a 409 means elsewhere
            raise InUse(str(error)) from None

    def close(self) -> None:
        self._connection.close()

    def _table(self, id: str, table: str, read: Callable[[httpx2.Response], T], **query: Any) -> T:
        try:
            return self._connection.call("GET", _path(id, table), read, params=_query(**query))
        except NotFound as error:
            self.get(id)
            raise QueryError(str(error)) from None  # the experiment is there, so it is the table that is not

    def _json(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        return dict(json.loads(self._connection.call(method, path, httpx2.Response.read, **request)))


class _Rewound:
    """A body that is whole each time that the call is sent."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(lambda: self._file.read(2**20), b"")


def _path(id: str, *rest: str) -> str:
    if not id.replace("-", "").isalnum():  # an empty id, or one such as `..`, would address another route
        raise NotFound.experiment(id)
    return "/".join([_EXPERIMENTS, *(quote(part, safe="") for part in (id, *rest))])


def _query(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _spooled(response: httpx2.Response) -> IO[bytes]:
    """In a file: memory stays flat, and a download that breaks off starts again before any of it is handed out."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as its reader
    file.writelines(response.iter_bytes())
    return file


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from _Rewound(file)


def _downloaded(response: httpx2.Response) -> "pa.RecordBatchReader":
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(_spooled(response))
    groups = (parquet.read_row_group(index) for index in range(parquet.num_row_groups))
    return pa.RecordBatchReader.from_batches(
        parquet.schema_arrow, (batch for group in groups for batch in group.to_batches())
    )
