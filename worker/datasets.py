"""Stored datasets, encoded as a spec asks. The latest are kept in memory."""

import threading
from functools import partial
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached

from banditgrid.core.errors import SpecError
from banditgrid.core.planning.dataset import Dataset, Records
from banditgrid.core.spec.data import Data
from banditgrid.core.spec.limits import Limits
from banditgrid.store.datasets import DatasetStore
from banditgrid.store.errors import NotFound

if TYPE_CHECKING:
    from banditgrid.core.datasets.encoding import Encoding

_KEPT_ENCODINGS = 100
_KEPT_BYTES = 2**31


def _key(data: Data, *rest: object) -> str:
    return data.model_dump_json(exclude={"order"})


def _weight(records: Records) -> int:
    """Even the largest fits beside another, or two experiments that take turns would be encoded for every chunk."""
    return min(records.nbytes, _KEPT_BYTES // 2)


class DatasetCache:
    def __init__(self, store: DatasetStore) -> None:
        self._store = store
        changed = threading.Condition()
        self._encoding = cached(LRUCache(_KEPT_ENCODINGS), key=_key, condition=changed)(self._check)
        self._records = cached(LRUCache(_KEPT_BYTES, _weight), key=_key, condition=changed)(self._encode)

    def __call__(self, data: Data, limits: Limits) -> Dataset:
        """Only a process that plays asks for the records."""
        try:
            self._store.get(str(data.id))  # another process may have deleted it
            encoding = self._encoding(data, limits)
        except NotFound as error:
            raise SpecError.at(("bandit", "data", "id"), str(error)) from None
        return Dataset(encoding.facts, partial(self._records, data, encoding))

    def _check(self, data: Data, limits: Limits) -> "Encoding":
        from banditgrid.core.datasets.encoding import Encoding  # only those who have data wait for Arrow to load

        with self._store.opened(str(data.id)) as table:
            return Encoding(table, data, limits)

    def _encode(self, data: Data, encoding: "Encoding") -> Records:
        with self._store.opened(str(data.id)) as table:
            return encoding.records(table)
