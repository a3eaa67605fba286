"""Which steps get a row in `curves`. In a trial, those are its looks."""

import numpy as np

from banditgrid.core.spec.axes import log_spaced
from banditgrid.core.spec.domains import Ints
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import Record, Spec

DEFAULT_ROWS = 1_000_000
_LEAST_BYTES = 96  # that a cell's statistics take at each recorded step
_ROWS_PER_LOG_POINT = 50  # each is worked out in decimal arithmetic, which is slow


def recorded_steps(spec: Spec, cells: int, limits: Limits) -> Ints:
    record, last = spec.record or Record(points=max(1, DEFAULT_ROWS // cells)), spec.steps
    place = ("looks",) if spec.looks else ("record",)
    if looks := spec.looks:
        record = Record(every=looks.every, steps=looks.steps, points=looks.points)
    listed = sorted({*(record.steps or ()), last})
    count = -(-last // record.every) if record.every else min(record.points, last) if record.points else len(listed)
    limits.check("rows", cells * count, "recorded rows", place)
    limits.check("game_bytes", count * _LEAST_BYTES, "bytes of working memory for the recorded steps", place)
    if record.every:
        return np.minimum(np.arange(1, count + 1) * min(record.every, last), last)
    if record.points and record.scale == "log":
        what = f"rows, counting {_ROWS_PER_LOG_POINT} for each point on a log scale,"
        limits.check("rows", record.points * _ROWS_PER_LOG_POINT, what, ("record", "points"))
        spaced = np.rint(log_spaced(1, last, record.points)[:-1]).astype(np.int64)
        return np.union1d(spaced, [last])
    if record.points:
        whole, rest = divmod(last, count)  # apart, so that no product overflows
        points = np.arange(1, count + 1)
        return points * whole - (-points * rest // count)
    return np.array(listed)
