"""What is said of an experiment beside what is stored: how far it has come, and why it waits."""

from collections.abc import Sequence

from banditgrid.core.spec.agent import policies
from banditgrid.core.spec.plugins import supplied
from banditgrid.core.version import ENGINE_VERSION, still_plays
from banditgrid.service.scheduler import other_code
from banditgrid.store.database import Record
from banditgrid.store.models import Progress
from banditgrid.store.workers import WorkerInfo


def progress(row: Record) -> Progress:
    # Under `precision` it can succeed long before the last pull. Rounding hides what sums in other orders leave.
    fraction = 1.0 if row.status == "succeeded" else min(1.0, max(0.0, round(row.share_done, 12)))
    return Progress(fraction=fraction, pulls_done=int(row.pulls_done), pulls_total=row.pulls_total)


def why_waiting(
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
