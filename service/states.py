"""What is said of an experiment beside what is stored: how far it has come, and why it waits."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from banditgrid.core.spec.plugins import supplied
from banditgrid.core.spec.register import policies
from banditgrid.core.version import ENGINE_VERSION, still_plays
from banditgrid.service.background import Background
from banditgrid.service.scheduler import other_code
from banditgrid.settings import Settings
from banditgrid.store.chunks import Chunks
from banditgrid.store.clock import seconds_left
from banditgrid.store.database import Database, Record
from banditgrid.store.errors import Incompatible, NotFound
from banditgrid.store.models import UNFINISHED, ExperimentInfo, LogUse, Progress, State
from banditgrid.store.workers import WorkerInfo, Workers
from banditgrid.worker.plans import Plans
from banditgrid.worker.runner import describe_self


class Describer:
    """Turns stored rows into the service's answers."""

    def __init__(self, database: Database, plans: Plans, settings: Settings, background: Background) -> None:
        self._chunks, self._workers = Chunks(database), Workers(database)
        self._plans, self._settings, self._background = plans, settings, background

    def info(self, row: Record) -> ExperimentInfo:
        return self.infos([row])[0]

    def infos(self, rows: Sequence[Record]) -> list[ExperimentInfo]:
        return [
            ExperimentInfo(**fields, log=self._log(row)) for row, fields in zip(rows, self._describe(rows), strict=True)
        ]

    def states(self, rows: Sequence[Record]) -> dict[str, State]:
        return {fields["id"]: State(**fields) for fields in self._describe(rows)}

    def _describe(self, rows: Sequence[Record]) -> Sequence[dict[str, Any]]:
        idle = [row for row in rows if row.status in UNFINISHED and not row.leased]
        waiting = self._why_waiting(idle) if idle else {}
        return [
            row._asdict()
            | {
                "progress": _progress(row),
                "seconds_left": None if waiting.get(row.id) else seconds_left(row),
                "other_code": other_code(row),
                "waiting": waiting.get(row.id),
            }
            for row in rows
        ]

    def _log(self, row: Record) -> LogUse | None:
        if "data" in row.spec["bandit"]:
            with suppress(NotFound, Incompatible):  # a list must not fail for one of its experiments
                if log := self._plans.manifest(row.id).log:
                    return LogUse(**log)
        return None

    def _why_waiting(self, rows: Sequence[Record]) -> dict[str, str | None]:
        embedded, others = not self._settings.broker_url, self._chunks.experiments_in_play()
        shared = [worker for worker in self._workers.live() if worker.shared]
        with_own = [*shared, describe_self(self._settings, shared=False)] if embedded else shared
        return {
            row.id: _reason_to_wait(
                row,
                with_own if self._background.covers(row.id) else shared,
                embedded,
                self._background.obstacle,
                others,
            )
            for row in rows
        }


def _progress(row: Record) -> Progress:
    # Under `precision` it can succeed long before the last pull. Rounding hides what sums in other orders leave.
    fraction = 1.0 if row.status == "succeeded" else min(1.0, max(0.0, round(row.share_done, 12)))
    return Progress(fraction=fraction, pulls_done=int(row.pulls_done), pulls_total=row.pulls_total)


def _reason_to_wait(
    row: Record, workers: Sequence[WorkerInfo], embedded: bool, obstacle: str | None, others: int
) -> str | None:
    """For an unfinished experiment with no chunk being played, while so many `others` have one. None if it is next."""
    if not still_plays(row.engine_version):
        return f"it was begun by engine version {row.engine_version}, not this {ENGINE_VERSION}: submit it again"
    if supplied.missing(row.needs):
        return f"waiting for the process that has its policy. Go on with `banditgrid resume {row.id} --policy FILE`"
    if not workers and embedded:
        return f"waiting for a worker: nothing is running it. Go on with `banditgrid resume {row.id}`"
    if not workers:
        return "waiting for a worker: none is live. Start one with `banditgrid worker`"
    if not any(worker.can_play(row.engine_version, row.needs) for worker in workers):
        return (
            f"waiting for a worker with engine version {row.engine_version} and the same source of "
            f"{', '.join(row.needs)} as at submission; no live worker has that"
        )
    if not embedded and not row.needs.keys() <= policies().keys():
        return f"the API cannot cut it into chunks: {other_code(row)}"
    if others and not obstacle:
        return f"waiting for its turn: the workers are playing {others:,} other experiment{'s' * (others > 1)}"
    return obstacle
