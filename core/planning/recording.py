"""Which steps get a row in `curves`, and how much `record` asks for. In a trial, those steps are its looks."""

import numpy as np

from banditgrid.core.errors import Location
from banditgrid.core.spec.axes import log_spaced
from banditgrid.core.spec.domains import Ints
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import Record, Spec

DEFAULT_ROWS = 1_000_000
_LEAST_BYTES = 96  # that a cell's statistics take at each recorded step
_ROWS_PER_LOG_POINT = 50  # each is worked out in decimal arithmetic, which is slow
_DEFAULT_PERCENTILE_POINTS = 1_000
_LONGEST_WITH_EVERY_STOP = 10_000
_BINS = 2**15  # that the regrets of one step fill, if they spread over a factor of 256
_BYTES_PER_BIN = 32  # in two sketches that merge
_BYTES_PER_RUN_ROW = 200


def recorded_steps(spec: Spec, cells: int, arms: int, limits: Limits) -> Ints:
    if looks := spec.looks:
        record = Record(every=looks.every, steps=looks.steps, points=looks.points)
    else:
        record = spec.recording if spec.recording.picks_steps else _default(spec, cells, arms)
    steps = _picked(record, spec.steps, cells, limits, ("looks",) if spec.looks else ("record",))
    _check_flags(spec, cells, arms, len(steps), limits)
    return steps


def _default(spec: Spec, cells: int, arms: int) -> Record:
    flags, last = spec.recording, spec.steps
    points = max(1, DEFAULT_ROWS // (cells * (arms if flags.shares else 1)))
    if flags.percentiles:
        points = min(points, _DEFAULT_PERCENTILE_POINTS)
    if spec.decides and last > _LONGEST_WITH_EVERY_STOP:  # or the rows would take longer than runs that stop early
        rounded = {digits * 10**power for power in range(len(str(last))) for digits in range(1, 1000)}
        if len(steps := [step for step in rounded if step < last]) < points:
            return Record(steps=steps)
    return Record(points=points)


def _check_flags(spec: Spec, cells: int, arms: int, points: int, limits: Limits) -> None:
    flags, runs = spec.recording, spec.runs or 1
    if flags.shares:
        limits.check("rows", cells * points * arms, "rows of the shares table", ("record", "shares"))
    if spec.method == "exact":
        return
    if flags.runs:
        limits.check("rows", cells * runs * arms, "rows of the runs table", ("record", "runs"))
        what = "bytes of working memory for one cell's rows of the runs table"
        limits.check("game_bytes", runs * arms * _BYTES_PER_RUN_ROW, what, ("record", "runs"))
    if flags.percentiles:
        what = f"bytes of working memory for the percentiles of {points:,} recorded steps"
        limits.check("game_bytes", points * min(runs, _BINS) * _BYTES_PER_BIN, what, ("record", "percentiles"))


def _picked(record: Record, last: int, cells: int, limits: Limits, place: Location) -> Ints:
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
