"""Which steps get a row in `curves`, and how much `record` asks for. In a trial, those steps are its looks."""

from functools import cached_property

import numpy as np

from banditgrid.core.errors import SpecError
from banditgrid.core.lanes.target import LANES
from banditgrid.core.spec.axes import log_spaced
from banditgrid.core.spec.domains import Ints
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.literals import shown
from banditgrid.core.spec.measuring import Record
from banditgrid.core.spec.model import Spec
from banditgrid.core.spec.trial import Looks

DEFAULT_ROWS = 1_000_000
MOST_LENGTHS = 10_000
_LEAST_BYTES = 96  # that a cell's statistics take at each recorded step
_ROWS_PER_LOG_POINT = 50  # each is worked out in decimal arithmetic, which is slow
_DEFAULT_PERCENTILE_POINTS = 1_000
_LONGEST_WITH_EVERY_STOP = 10_000
_BINS = 2**15  # that the regrets of one step fill, if they spread over a factor of 256
_BYTES_PER_BIN = 32  # in two sketches that merge
_BYTES_PER_RUN_ROW = 200
_BYTES_PER_SHARE_ROW = 50


class Recorded:
    """Cells whose games are equally long form a group, and record the same steps. Raises SpecError."""

    def __init__(self, spec: Spec, lengths: Ints, arms: int, limits: Limits) -> None:
        self.groups: Ints
        distinct, self.groups = np.unique(lengths, return_inverse=True)
        if len(distinct) > MOST_LENGTHS:
            cause = f"{len(distinct):,} different values pass the limit of {MOST_LENGTHS:,}"
            raise SpecError.at(("steps",), cause)
        if looks := spec.looks:
            record = _as_record(looks)
        elif not (record := spec.recording).picks_steps:
            record = _default(spec, int(distinct[-1]), len(lengths), arms)
        _check_size(record, distinct, len(lengths), limits, "looks" if spec.looks else "record")
        listed = np.unique(np.array(record.steps or [], np.int64))
        self.lists: list[Ints] = [_picked(record, listed, last) for last in distinct.tolist()]
        self.sizes: Ints = np.array([len(steps) for steps in self.lists])
        self.most: int = int(self.sizes.max())
        _check_flags(spec, len(lengths), arms, self.most, limits)

    @cached_property
    def steps(self) -> Ints:
        """[group, point]. A row is filled up with its last step."""
        if len(self.lists) == 1:  # no copy, since there can be ten million
            return self.lists[0][None]
        return np.array([np.pad(steps, (0, self.most - len(steps)), "edge") for steps in self.lists])

    @property
    def counts(self) -> Ints:
        """How many steps each cell records."""
        return np.asarray(self.sizes[self.groups])

    def of(self, cell: int) -> Ints:
        return self.lists[int(self.groups[cell])]

    def of_cells(self, cells: Ints) -> Ints:
        """Their rows of `steps`, or the one row that all have."""
        return self.steps[self.groups[cells]] if len(self.steps) > 1 else self.steps


def look_steps(looks: Looks, last: int) -> Ints:
    return _picked(_as_record(looks), np.unique(np.array(looks.steps or [], np.int64)), last)


def _as_record(looks: Looks) -> Record:
    return Record.model_construct(every=looks.every, steps=looks.steps, points=looks.points)


def _default(spec: Spec, last: int, cells: int, arms: int) -> Record:
    flags = spec.recording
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
        what = "bytes of working memory for one cell's rows of the shares table"
        limits.check("game_bytes", points * arms * _BYTES_PER_SHARE_ROW, what, ("record", "shares"))
    if spec.method == "exact":
        return
    if flags.runs:
        limits.check("rows", cells * runs * arms, "rows of the runs table", ("record", "runs"))
        what = "bytes of working memory for one cell's rows of the runs table"
        limits.check("game_bytes", runs * arms * _BYTES_PER_RUN_ROW, what, ("record", "runs"))
    if flags.percentiles:
        what = f"bytes of working memory for the percentiles of {points:,} recorded steps"
        bins = min(max(runs, LANES), _BINS)  # a strip's values take their room however few of its runs are played
        limits.check("game_bytes", points * bins * _BYTES_PER_BIN, what, ("record", "percentiles"))


def _check_size(record: Record, lengths: Ints, cells: int, limits: Limits, key: str) -> None:
    last = int(lengths[-1])
    for index, step in enumerate(record.steps or ()):
        if step > last:
            raise SpecError.at((key, "steps", index), f"{shown(step)} is past the last step, {shown(last)}")
    count = _count(record, last) or len({*(record.steps or ()), last})
    limits.check("rows", cells * count, "recorded rows", (key,))
    limits.check("game_bytes", count * _LEAST_BYTES, "bytes of working memory for the recorded steps", (key,))
    if record.points and record.scale == "log":
        what = f"rows, counting {_ROWS_PER_LOG_POINT} for each point on a log scale,"
        limits.check("rows", len(lengths) * record.points * _ROWS_PER_LOG_POINT, what, (key, "points"))


def _count(record: Record, last: int) -> int:
    """Of even points."""
    return -(-last // record.every) if record.every else min(record.points or 0, last)


def _picked(record: Record, listed: Ints, last: int) -> Ints:
    count = _count(record, last)
    if record.every:
        every = min(record.every, last)
        steps = np.arange(every, count * every + 1, every)
        steps[-1] = last
        return steps
    if record.points and record.scale == "log":
        spaced = np.rint(log_spaced(1, last, record.points)[:-1]).astype(np.int64)
        return np.union1d(spaced, [last])
    if record.points:
        whole, rest = divmod(last, count)  # apart, so that no product overflows
        points = np.arange(1, count + 1)
        return points * whole - (-points * rest // count)
    return np.append(listed[listed < last], last)
