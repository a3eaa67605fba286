"""What a client needs of the place where experiments run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Protocol

from banditgrid.plots.view import View
from banditgrid.store import models

if TYPE_CHECKING:
    import pyarrow as pa

    from banditgrid.plots.figure import Figure


class Backend(Protocol):
    def submit(self, spec: object, idempotency_key: str | None, reuse: str | None = None) -> models.ExperimentInfo: ...

    def estimate(self, spec: object) -> models.Estimate: ...

    def get(self, id: str) -> models.ExperimentInfo: ...

    def wait(self, id: str, seconds: float) -> models.ExperimentInfo:
        """The experiment, as soon as it has ended or `seconds` have passed."""

    def list(
        self, limit: int, cursor: str | None, status: models.Status | None, mine: bool
    ) -> models.ExperimentList: ...

    def cancel(self, id: str) -> models.ExperimentInfo: ...

    def resume(self, id: str) -> models.ExperimentInfo: ...

    def delete(self, id: str) -> None: ...

    def check(self, id: str, table: str, agent: str | None, filters: Sequence[str], metrics: Sequence[str]) -> None:
        """Raise what `read` would, or picking these `metrics`."""

    def read(self, id: str, table: str, agent: str | None, filters: Sequence[str]) -> "pa.RecordBatchReader":
        """The rows of the cells that have finished."""

    def game(
        self, id: str, run: int, agent: str | None, filters: Sequence[str], steps: int | None
    ) -> Mapping[str, Any]:
        """One run's `pulls` and `rewards` by step, and its `true_means`, `payouts`, `q` and `n` by step and arm."""

    def plot(self, ids: Sequence[str], view: View) -> "Figure": ...

    def report(self, id: str, agent: str | None, filters: Sequence[str]) -> str: ...

    def export(self, id: str) -> Iterator[bytes]: ...

    def import_archive(self, file: IO[bytes]) -> models.ExperimentInfo: ...

    def sample(self, id: str, cells: int | None) -> models.ExperimentInfo:
        """A new experiment that plays some of this one's cells again."""

    def verification(self, sample: str) -> models.Verification: ...

    def create_token(self, name: str, read_only: bool) -> str: ...

    def tokens(self) -> Sequence[models.Token]: ...

    def revoke_token(self, name: str) -> None: ...

    def upload(self, file: IO[bytes], name: str | None) -> models.DatasetInfo: ...

    def datasets(self) -> Sequence[models.DatasetInfo]: ...

    def delete_dataset(self, id: str) -> None: ...

    def close(self) -> None:
        """A later call opens it again, since handles outlive their client's `with` block."""
