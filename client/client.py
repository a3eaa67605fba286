"""Where experiments are submitted and found."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, cast, get_args

from banditgrid.client.backend import Backend
from banditgrid.client.data import TableLike, as_file
from banditgrid.client.experiment import Experiment, Filters
from banditgrid.client.policies import check_policy
from banditgrid.client.specs import SpecLike, opened
from banditgrid.core.errors import DataError, QueryError, SpecError
from banditgrid.core.names import nearest
from banditgrid.settings import Settings
from banditgrid.store import models
from banditgrid.store.errors import NotFound

if TYPE_CHECKING:
    import pandas as pd

_PAGE = 1000

log = logging.getLogger(__name__)


class Client:
    """The experiments of the server at `url` or, without one, of this machine's data folder.

    `token` defaults to BANDITGRID_TOKEN. A server that stops answering is tried again for `patience` seconds.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 120) -> None:
        settings = Settings()
        self._limits = settings.limits
        self._backend: Backend
        # Each kind has imports of some tenths of a second that the other does not need.
        if url is None:
            from banditgrid.client.local import Local

            self._backend = Local(settings)
        else:
            from banditgrid.client.remote import Remote

            self._backend = Remote(url, token or settings.token, patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Work that this process was doing stops, and can be resumed. A server carries on."""
        self._backend.close()

    def submit(
        self,
        spec: SpecLike,
        *,
        idempotency_key: str | None = None,
        reuse: "str | Experiment | None" = None,
        progress: bool = True,
    ) -> Experiment:
        """Check a spec, start it and return at once.

        A spec is a dict, a `Spec`, a file's path, an example's name, or several lines of YAML. Submitting again with
        the same `idempotency_key` gives the first experiment. `progress` shows a bar whenever the handle waits.
        The cells that the experiment `reuse` already has are copied from it, and not played.
        """
        if idempotency_key is not None and not (idempotency_key and idempotency_key.isprintable()):
            raise QueryError(f"an idempotency key is some printable text, not {idempotency_key[:40]!r}")
        source = self.get(reuse) if isinstance(reuse, str) else reuse
        with opened(spec, self._limits, self._upload) as data:
            record = self._backend.submit(data, idempotency_key, source.id if source else None)
        if origin := record.origin:
            for obstacle in origin.obstacles:
                log.warning("warning: cells of %s cannot be reused: %s", origin.experiment, obstacle)
            if origin.imported:
                log.warning("warning: reused cells come from an imported archive; `verify` plays a sample of them")
        return Experiment(self._backend, record, progress)

    def import_archive(self, path: str | os.PathLike[str]) -> Experiment:
        """Store what `Experiment.export` wrote as a new experiment. None of its code is run. Raises DataError."""
        try:
            with open(os.path.expanduser(path), "rb") as file:
                return Experiment(self._backend, self._backend.import_archive(file), True)
        except OSError as error:
            raise DataError(f"{path} cannot be read: {error.strerror or error}") from None
        except (QueryError, SpecError) as error:  # a server's 422, or its limit
            raise DataError(str(error)) from None

    def estimate(self, spec: SpecLike) -> models.Estimate:
        """Check a spec and say what it would cost, without running it."""
        with opened(spec, self._limits, self._upload) as data:
            return self._backend.estimate(data)

    check_policy = staticmethod(check_policy)

    def tune(
        self,
        spec: SpecLike,
        over: str,
        *,
        lowest: str | None = None,
        highest: str | None = None,
        target: str | None = None,
        agent: str | None = None,
        filters: Filters = (),
        progress: bool = True,
    ) -> "pd.DataFrame":
        """The value of the axis `over` at which a metric is lowest or highest, or just meets a `target`.

        A target is a comparison such as "wrong<=0.05". There is a row for each agent and combination of the other axes.
        Its metric comes from a seed that the search did not use, and its `note` gives any reason to doubt it.
        """
        # Only a search needs pandas and the spec's model.
        from banditgrid.client.tuning.goals import goal_of
        from banditgrid.client.tuning.parts import parts_of
        from banditgrid.client.tuning.search import Search

        goal = goal_of(lowest, highest, target)
        with opened(spec, self._limits, self._upload) as data:
            self._backend.estimate(data)
        parts = parts_of(cast(dict[str, Any], data), over, agent, [filters] if isinstance(filters, str) else filters)
        return Search(self._backend, parts, goal, progress).run()

    def get(self, id: str, *, progress: bool = True) -> Experiment:
        """The handle of an experiment that was submitted earlier. The id "last" stands for this token's newest."""
        if id == "last":
            if not (newest := self.list(1, mine=True)):
                raise NotFound("there is no experiment of yours yet")
            id = newest[0].id
        return Experiment(self._backend, self._backend.get(id), progress)

    def delete(self, id: str) -> None:
        """Stop an experiment, and remove it with its results."""
        self._backend.delete(id)

    def prune(self, days: float, *, everyone: bool = False, dry_run: bool = False) -> Sequence[models.ExperimentInfo]:
        """Delete this token's experiments that ended more than `days` ago, and return their records."""
        if not days >= 0:
            raise QueryError(f"`days` must be 0 or more, not {days}")
        now = datetime.now(UTC)
        old = [
            record
            for record in self.list(sys.maxsize, mine=not everyone)
            if record.finished_at and (now - record.finished_at) / timedelta(days=1) > days
        ]
        for record in () if dry_run else old:
            with suppress(NotFound):  # someone else was quicker
                self.delete(record.id)
        return old

    def create_token(self, name: str, *, read_only: bool = False) -> str:
        """A personal token, which cannot be had again. Only the administrator manages tokens."""
        return self._backend.create_token(name, read_only)

    def tokens(self) -> Sequence[models.Token]:
        return self._backend.tokens()

    def revoke_token(self, name: str) -> None:
        self._backend.revoke_token(name)

    def upload(self, table: TableLike) -> models.DatasetInfo:
        """Store a CSV or Parquet file, a DataFrame or an Arrow table. A spec's `file` is uploaded without this."""
        with as_file(table, Path()) as (file, name):
            return self._upload(file, name)

    def _upload(self, file: IO[bytes], name: str | None) -> models.DatasetInfo:
        try:
            return self._backend.upload(file, name)
        except (QueryError, SpecError) as error:  # a server's 422, or a limit
            raise DataError(str(error)) from None

    def datasets(self) -> Sequence[models.DatasetInfo]:
        """Newest first."""
        return self._backend.datasets()

    def delete_dataset(self, id: str) -> None:
        """Raises QueryError if an experiment uses it."""
        self._backend.delete_dataset(id)

    def list(
        self, limit: int = 50, status: models.Status | None = None, *, mine: bool = False
    ) -> list[models.ExperimentInfo]:
        """The records of the newest experiments, newest first. With `mine`, only those of this token."""
        if status not in (None, *get_args(models.Status)):
            raise QueryError(f"unknown status {status!r}; {nearest(status, get_args(models.Status), what='ones')}")
        records: list[models.ExperimentInfo] = []
        cursor = None
        while len(records) < limit:
            page = self._backend.list(min(limit - len(records), _PAGE), cursor, status, mine)
            records += page.items
            if (cursor := page.next) is None:
                break
        return records


def run(spec: SpecLike, *, reuse: "str | Experiment | None" = None, progress: bool = True) -> Experiment:
    """Start a spec on this machine's cores and return at once. The handle's results wait for the end."""
    return _embedded(Settings()).submit(spec, reuse=reuse, progress=progress)


def estimate(spec: SpecLike) -> models.Estimate:
    """Check a spec and say what it would cost on this machine."""
    return _embedded(Settings()).estimate(spec)


def tune(spec: SpecLike, over: str, **options: Any) -> "pd.DataFrame":
    """`Client.tune` on this machine's cores."""
    return _embedded(Settings()).tune(spec, over, **options)


@cache
def _embedded(settings: Settings) -> Client:
    """One client shares the cores among all runs. Other settings need another."""
    return Client()
