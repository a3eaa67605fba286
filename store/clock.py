"""How long an experiment has been played, and how long it has to go.

Its clock starts with a claim, is wound on while a worker holds one of its chunks, and stops when it ends. So time spent
queued, cancelled or without workers counts neither toward the time taken nor against the pace.
"""

from sqlalchemy import ColumnElement, case

from banditgrid.store.database import Now, Record
from banditgrid.store.schema import experiments

TICK_SECONDS = 0.5
_LONGEST_TICK = 2.0  # of a longer gap between two ticks, the rest was a pause
_MEMORY_SECONDS = 30.0  # the pace follows the workers, as they come and go, within about this time
_SETTLING_SECONDS = 2.0  # workers report about once a second

_gap = Now() - experiments.c.clocked_at
_elapsed = case((_gap > _LONGEST_TICK, _LONGEST_TICK), (_gap > 0, _gap), else_=0.0)

STOP = {"seconds_played": experiments.c.seconds_played + _elapsed, "clocked_at": None}


def new_pace(share_done: ColumnElement[float]) -> dict[str, object]:
    """Forget the recent past, as after compiling, which says nothing of the work that is left."""
    return {"recent_seconds": 0, "recent_from": share_done}


def tick(share_done: ColumnElement[float]) -> dict[str, object]:
    """The recent past is the `recent_seconds` since the share done was `recent_from`. Its start fades as time goes."""
    kept = _MEMORY_SECONDS / (_elapsed + _MEMORY_SECONDS)
    return {
        **STOP,
        "clocked_at": Now(),
        "recent_seconds": kept * (experiments.c.recent_seconds + _elapsed),
        "recent_from": share_done - kept * (share_done - experiments.c.recent_from),
    }


def seconds_left(row: Record) -> float | None:
    """At the recent pace, if there is one."""
    done = row.share_done - row.recent_from
    if row.status != "running" or row.recent_seconds < _SETTLING_SECONDS or done <= 0:
        return None
    return float(max(0.0, 1 - row.share_done) * row.recent_seconds / done)
