"""The handle on one experiment."""

import json
import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from banditgrid.client.backend import Backend
from banditgrid.client.errors import ExperimentCancelled, ExperimentFailed
from banditgrid.client.files import replace_file
from banditgrid.client.plain import plain
from banditgrid.client.progress import showing_progress
from banditgrid.client.report import Report
from banditgrid.core.errors import QueryError
from banditgrid.core.names import nearest
from banditgrid.core.results.outcomes import TABLES
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.plugins.supplied import pinned
from banditgrid.plots.view import Kind, View
from banditgrid.store import models
from banditgrid.store.errors import OtherCode

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    import xarray as xr

    from banditgrid.plots.figure import Figure

Filters = str | Sequence[str]
At = Mapping[str, float] | None

_REFRESH_SECONDS = 0.4


class Experiment:
    """An experiment that runs on this machine or on a server. Whatever reads results waits for the end.

    `agent` keeps one agent's rows. `filters` are comparisons such as "left==0.4" or "step<=100", all of which must
    hold. `partial=True` does not wait, and gives the cells that have finished.
    """

    def __init__(self, backend: Backend, record: models.ExperimentInfo, progress: bool) -> None:
        self.id = record.id
        self.name = record.name
        self.spec = record.spec
        """With its defaults and its seed filled in, so that submitting it again gives the same results."""
        self.origin = record.origin
        """Where its rows come from, if it was imported or reuses cells."""
        self._backend = backend
        self._record = record
        self._shows_progress = progress

    def __repr__(self) -> str:
        return f"<Experiment {self.id} {self.name or ''!r}: {self._record.status} when last seen>"

    def info(self) -> models.ExperimentInfo:
        """Its present status, progress, error and times."""
        self._record = self._backend.get(self.id)
        return self._record

    @property
    def status(self) -> models.Status:
        return self.info().status

    @property
    def progress(self) -> float:
        """The share of its work that is done, from 0 to 1."""
        return self.info().progress.fraction

    def wait(self, timeout: float | None = None) -> Self:
        """Return once it has succeeded, or raise `ExperimentFailed`, `ExperimentCancelled` or `TimeoutError`."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        if self._record.status != "succeeded" and not self.info().ended:
            with showing_progress(self._record) if self._shows_progress else nullcontext() as show:
                while not self._record.ended:
                    left = deadline - time.monotonic()
                    self._record = self._backend.wait(self.id, max(0, min(left, _REFRESH_SECONDS)))
                    if show:
                        show(self._record)
                    if left <= 0 and not self._record.ended:
                        raise TimeoutError(f"experiment {self.id} is still {self._record.status} after {timeout:g} s")
        if self._record.status == "failed":
            raise ExperimentFailed(f"experiment {self.id} failed: {self._record.error}")
        if self._record.status == "cancelled":
            raise ExperimentCancelled(f"experiment {self.id} was cancelled; resume it, or read its partial results")
        return self

    def cancel(self) -> Self:
        """Stop it and keep its finished cells. One that has ended stays as it is."""
        self._record = self._backend.cancel(self.id)
        return self

    def resume(self) -> Self:
        """Go on from where it was interrupted, cancelled or failed."""
        self._record = self._backend.resume(self.id)
        return self

    def delete(self) -> None:
        """Stop it, and remove it with its results."""
        self._backend.delete(self.id)

    def table(
        self, name: str, agent: str | None = None, filters: Filters = (), *, partial: bool = False
    ) -> "pd.DataFrame":
        """Any of its tables, by name."""
        return _frame(self.to_arrow(name, agent, filters, partial=partial))

    def summary(self, agent: str | None = None, filters: Filters = (), *, partial: bool = False) -> "pd.DataFrame":
        """A row for each cell, at the last step."""
        return self.table("summary", agent, filters, partial=partial)

    def curves(self, agent: str | None = None, filters: Filters = (), *, partial: bool = False) -> "pd.DataFrame":
        """A row for each cell and recorded step."""
        return self.table("curves", agent, filters, partial=partial)

    def arms(self, agent: str | None = None, filters: Filters = (), *, partial: bool = False) -> "pd.DataFrame":
        """Each arm's share of each cell's pulls."""
        return self.table("arms", agent, filters, partial=partial)

    def comparison(self, agent: str | None = None, filters: Filters = (), *, partial: bool = False) -> "pd.DataFrame":
        """Paired differences from the baseline that the spec's `compare` names."""
        return self.table("comparison", agent, filters, partial=partial)

    def compare(
        self, baseline: str | None = None, *, at: At = None, agent: str | None = None, filters: Filters = ()
    ) -> "pd.DataFrame":
        """Paired differences from the agent `baseline`, or from the spec's own. See `against` for `at` and the cost."""
        return self.against(baseline, at).comparison(agent, filters)

    def against(self, baseline: str | None, at: At = None) -> "Experiment":
        """The experiment that compares with `baseline`: this one if its spec does, or else a second one.

        `at` holds axes of a swept baseline at one value, as in {"epsilon": 0.1}. Pairing needs every run's outcome,
        which is not stored. So the second one plays the same games again, once.
        """
        own = self.spec.get("compare") or {}
        if own and baseline in (None, own["baseline"]) and (not at or at == own.get("at")):
            return self
        if baseline is None and (own or (at and len(self.spec["agents"]) == 1)):
            baseline = own.get("baseline") or self.spec["agents"][0]["name"]
        if baseline is None:
            agents = [agent["name"] for agent in self.spec["agents"]]
            remedy = f"name a baseline among {', '.join(map(repr, agents))}" if agents[1:] else "it has only one agent"
            raise QueryError(f"the spec has no `compare`: {remedy}")
        if difference := self.info().other_code:
            raise OtherCode(f"the games of experiment {self.id} cannot be played again: {difference}")
        values = plain(at, Limits()) if at else None
        compare = {"baseline": baseline, "at": values} if values else {"baseline": baseline}
        spec = self.spec | {"compare": compare, "engine_version": self._record.engine_version}
        key = f"{self.id}-compared-with-{sha256(ascii(compare if values else baseline).encode()).hexdigest()}"
        with pinned(self._record.needs):
            return Experiment(self._backend, self._backend.submit(spec, key), self._shows_progress).resume()

    def to_arrow(
        self,
        table: str = "summary",
        agent: str | None = None,
        filters: Filters = (),
        *,
        partial: bool = False,
        metrics: str | Sequence[str] = (),
    ) -> "pa.RecordBatchReader":
        """A table as a stream of Arrow batches, which need not fit in memory together. `metrics` picks columns."""
        from banditgrid.plots.tables.printing import with_metrics

        if table not in TABLES:
            raise QueryError(f"unknown table {table!r}; {nearest(table, TABLES, what='tables')}")
        if not partial and self._record.status != "succeeded":
            self._backend.check(self.id, table, agent, _listed(filters), _listed(metrics))  # now, not in hours
            self.wait()
        return with_metrics(self._backend.read(self.id, table, agent, _listed(filters)), _listed(metrics))

    def to_latex(
        self,
        table: str = "summary",
        agent: str | None = None,
        filters: Filters = (),
        *,
        metrics: str | Sequence[str] = (),
    ) -> str:
        """A booktabs table, with each mean beside its standard error."""
        from banditgrid.plots.tables.typeset import typeset

        return typeset("latex", self.to_arrow(table, agent, filters, metrics=metrics))

    def to_markdown(
        self,
        table: str = "summary",
        agent: str | None = None,
        filters: Filters = (),
        *,
        metrics: str | Sequence[str] = (),
    ) -> str:
        from banditgrid.plots.tables.typeset import typeset

        return typeset("markdown", self.to_arrow(table, agent, filters, metrics=metrics))

    def to_xarray(
        self, table: str = "curves", agent: str | None = None, filters: Filters = (), *, partial: bool = False
    ) -> "xr.Dataset":
        """A table with a dimension for the agent, for each axis and for the step, arm or metric."""
        from banditgrid.client.arrays import dataset

        rows = self.to_arrow(table, agent, filters, partial=partial)
        return dataset(_frame(rows), json.loads(rows.schema.metadata[b"banditgrid.keys"]), self.spec)

    def replay(
        self, run: int = 0, agent: str | None = None, filters: Filters = (), *, steps: int | None = None
    ) -> "pd.DataFrame":
        """One game of the one cell that `agent` and `filters` pick, a row for each step. It does not wait."""
        from banditgrid.client.arrays import game_frame

        return game_frame(self._backend.game(self.id, run, agent, _listed(filters), steps))

    def plot(
        self,
        kind: Kind | None = None,
        *,
        beside: "Experiment | Sequence[Experiment]" = (),
        metric: str | Sequence[str] | None = None,
        agent: str | None = None,
        filters: Filters = (),
        x: str | None = None,
        y: str | None = None,
        facet: str | None = None,
        run: int = 0,
        log: bool | None = None,
        log_y: bool = False,
        percentiles: bool = False,
        lai_robbins: bool | None = None,
        title: str | None = None,
        subtitle: str | None = None,
        x_label: str | None = None,
        y_label: str | None = None,
        width: int = View.width,
        height: int | None = None,
    ) -> "Figure":
        """A figure that shows in a notebook, and has `save`. What is left out is chosen to fit the experiment.

        Experiments `beside` it, of the same store, add their agents. Several metrics give a panel each.
        """
        view = View(
            kind, metric, agent, _listed(filters), x, y, facet, run, log, width, height,
            log_y, percentiles, lai_robbins, title, subtitle, x_label, y_label,
        )  # fmt: skip
        others = [beside] if isinstance(beside, Experiment) else beside
        return self._backend.plot([one.wait().id for one in (self, *others)], view)

    def report(self, agent: str | None = None, filters: Filters = ()) -> Report:
        """The findings in plain words, as the text of one HTML page. It shows in a notebook, and has `save`."""
        return Report(self._backend.report(self.wait().id, agent, _listed(filters)))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write its spec, tables, dataset and plug-ins' sources into one zip file, which `import_archive` takes."""
        replace_file(Path(path).expanduser().resolve(), self.archive())

    def archive(self) -> Iterator[bytes]:
        """The bytes of that file, in pieces."""
        return self._backend.export(self.wait().id)

    def verify(self, cells: int | None = None) -> models.Verification:
        """Play so many of its finished cells again, by default some seconds' worth. True if all their bits agree."""
        if cells is not None and cells < 1:
            raise QueryError(f"`cells` must be 1 or more, not {cells}")
        sample = Experiment(self._backend, self._backend.sample(self.id, cells), self._shows_progress)
        try:
            return self._backend.verification(sample.wait().id)
        finally:
            sample.delete()


def _listed(filters: Filters) -> list[str]:
    return [filters] if isinstance(filters, str) else list(filters)


def _frame(rows: "pa.RecordBatchReader") -> "pd.DataFrame":
    frame: pd.DataFrame = rows.read_pandas()
    metadata: dict[bytes, Any] = rows.schema.metadata
    frame.attrs = {
        "experiment": metadata[b"banditgrid.experiment"].decode(),
        "seed": int(metadata[b"banditgrid.seed"]),
        "complete": metadata[b"banditgrid.complete"] == b"true",
    }
    if b"banditgrid.note" in metadata:
        frame.attrs["note"] = metadata[b"banditgrid.note"].decode()
    return frame
