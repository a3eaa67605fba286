"""Experiments that this process runs itself, with the settings of its environment."""

import atexit
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from banditgrid.client.specs import text_of
from banditgrid.core.errors import QueryError
from banditgrid.core.pool import interruptible
from banditgrid.core.spec.model import validate
from banditgrid.plots.view import View
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from banditgrid.store import models
from banditgrid.store.errors import KeyReused
from banditgrid.store.experiments import Owned

if TYPE_CHECKING:
    import pyarrow as pa

    from banditgrid.plots.figure import Figure


class Local:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._opened: Service | None = None
        self._opening = threading.Lock()

    @property
    def _service(self) -> Service:
        with self._opening:
            if self._opened is None:
                self._opened = Service(self._settings)
                atexit.register(self.close)
            return self._opened

    def submit(self, spec: object, idempotency_key: str | None, reuse: str | None = None) -> models.ExperimentInfo:
        try:
            return self._service.submit(validate(spec), idempotency_key, text=text_of(spec), reuse=reuse)
        except KeyReused as error:  # a server's 422 comes back as this
            raise QueryError(str(error)) from None

    def estimate(self, spec: object) -> models.Estimate:
        return self._service.estimate(validate(spec))

    def get(self, id: str) -> models.ExperimentInfo:
        return self._service.get(id)

    def wait(self, id: str, seconds: float) -> models.ExperimentInfo:
        # The process that began it may be gone, and then waiting alone would never end.
        if not self._service.works_on(id) and not self.get(id).ended:
            self.resume(id)
        return self._service.wait(id, seconds)

    def list(self, limit: int, cursor: str | None, status: models.Status | None, mine: bool) -> models.ExperimentList:
        return self._service.list(limit, cursor, status, Owned(by=None) if mine else None)

    def cancel(self, id: str) -> models.ExperimentInfo:
        return self._service.cancel(id)

    def resume(self, id: str) -> models.ExperimentInfo:
        return self._service.resume(id)

    def delete(self, id: str) -> None:
        self._service.delete(id)

    def check(self, id: str, table: str, agent: str | None, filters: Sequence[str], metrics: Sequence[str]) -> None:
        from banditgrid.plots.tables.printing import with_metrics

        with_metrics(self.read(id, table, agent, filters), metrics)  # no row is read until it is asked for

    def read(self, id: str, table: str, agent: str | None, filters: Sequence[str]) -> "pa.RecordBatchReader":
        return self._service.results(id).read(table, agent, filters)

    def game(
        self, id: str, run: int, agent: str | None, filters: Sequence[str], steps: int | None
    ) -> Mapping[str, Any]:
        return interruptible(lambda: self._service.results(id).game(run, agent, filters, steps))

    def plot(self, ids: Sequence[str], view: View) -> "Figure":
        from banditgrid.plots.combined import as_one
        from banditgrid.plots.draw import draw

        return interruptible(lambda: draw(as_one([*map(self._service.results, ids)]), view))  # a run's is a replay

    def report(self, id: str, agent: str | None, filters: Sequence[str]) -> str:
        from banditgrid.plots.report.page import report

        return report(self._service.results(id), agent, filters)

    def export(self, id: str) -> Iterator[bytes]:
        return self._service.export(id)

    def import_archive(self, file: IO[bytes]) -> models.ExperimentInfo:
        return self._service.import_archive(file)

    def sample(self, id: str, cells: int | None) -> models.ExperimentInfo:
        return self._service.sample(id, cells)

    def verification(self, sample: str) -> models.Verification:
        return self._service.verification(sample)

    def create_token(self, name: str, read_only: bool) -> str:
        return self._service.tokens.create(name, read_only)

    def tokens(self) -> Sequence[models.Token]:
        return self._service.tokens.all()

    def revoke_token(self, name: str) -> None:
        self._service.tokens.revoke(name)

    def upload(self, file: IO[bytes], name: str | None) -> models.DatasetInfo:
        return self._service.datasets.add(file, name, None, self._settings.limits)

    def datasets(self) -> Sequence[models.DatasetInfo]:
        return self._service.datasets.all()

    def delete_dataset(self, id: str) -> None:
        self._service.datasets.delete(id)

    def close(self) -> None:
        with self._opening:
            if self._opened:
                atexit.unregister(self.close)
                self._opened.close()
            self._opened = None
