"""What a search looks for, which values it tries next, and what it concludes from those that it has tried."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from banditgrid.core.comparisons import COMPARISONS, split_comparison
from banditgrid.core.errors import QueryError
from banditgrid.core.spec.literals import shown

_DISTINCT = 4  # standard errors between two results that surely differ
_RARE_EVENTS = 100  # give a share an error of a tenth of itself


class Point(NamedTuple):
    value: float
    result: float
    """NaN if it is null, or if a filter rules it out."""
    error: float
    """0 for an exact result, and for one whose error is not known."""


@dataclass
class Line:
    """The values that have been tried for one combination of the other axes, rising."""

    points: list[Point]
    unit: float
    """Only multiples of it are tried."""
    width_before: float = math.inf
    """Of the stretch that was searched in the round before."""

    @property
    def measured(self) -> list[Point]:
        return [point for point in self.points if not math.isnan(point.result)]

    @property
    def is_flat(self) -> bool:
        results = [point.result for point in self.measured]
        return max(results) - min(results) <= _DISTINCT * max(point.error for point in self.measured)

    def rounded(self, value: float) -> float:
        return float(f"{round(value / self.unit) * self.unit:.15g}")

    def middle(self, low: Point, high: Point) -> float:
        """Geometric if it can be, which suits a log scale and hardly differs on any other."""
        middle = math.sqrt(low.value) * math.sqrt(high.value) if low.value > 0 else (low.value + high.value) / 2
        return self.rounded(middle)

    def untried(self, values: Sequence[float], low: Point, high: Point) -> list[float]:
        inside = {value for value in values if low.value < value < high.value}
        return sorted(inside - {point.value for point in self.points})


class Answer(NamedTuple):
    value: float
    notes: list[str]


@dataclass
class Goal(ABC):
    metric: str

    @abstractmethod
    def next_values(self, line: Line) -> list[float]:
        """None once finer values would be lost in the noise. The line has a measured point."""

    @abstractmethod
    def answer(self, line: Line, runs_of_share: float | None) -> Answer:
        """`runs_of_share` are the runs of a cell, if the metric is a simulated share."""


@dataclass
class Best(Goal):
    sign: int
    """1 for the lowest, and -1 for the highest."""

    def next_values(self, line: Line) -> list[float]:
        best = self._best(line)
        place = line.points.index(best)
        around = line.points[max(0, place - 1) : place + 2]
        # Two values of the spec's own can be level and still have a valley between them.
        if line.width_before < math.inf and all(abs(point.result - best.result) < best.error for point in around):
            return []
        line.width_before = around[-1].value - around[0].value
        return line.untried([line.middle(*pair) for pair in pairwise(around)], around[0], around[-1])

    def answer(self, line: Line, runs_of_share: float | None) -> Answer:
        best = self._best(line)
        if line.is_flat:
            return Answer(best.value, [f"the runs are too few to tell the values apart, if {self.metric} differs"])
        at_end = best in (line.points[0], line.points[-1])
        return Answer(best.value, ["this is an end of the range, and a better value may lie outside it"] * at_end)

    def _best(self, line: Line) -> Point:
        return min(line.measured, key=lambda point: self.sign * point.result)


@dataclass
class Crossing(Goal):
    symbol: str
    level: float

    def next_values(self, line: Line) -> list[float]:
        """Where a straight line meets the target and, if that has not halved the stretch, its middle too."""
        if not (crossings := self._crossings(line)) or self._is_settled(*crossings[0]):
            return []
        low, high = crossings[0]
        width, guesses = high.value - low.value, line.untried([self._guess(line, low, high)], low, high)
        slow, line.width_before = width > line.width_before / 2, width
        return line.untried([*guesses, line.middle(low, high)], low, high) if slow or not guesses else guesses

    def answer(self, line: Line, runs_of_share: float | None) -> Answer:
        crossings, notes = self._crossings(line), self._too_few(line, runs_of_share)
        if not crossings:
            nearest = min(line.measured, key=lambda point: abs(point.result - self.level))
            span = f"from {shown(line.points[0].value)} to {shown(line.points[-1].value)}"
            cause = f"{'every' if self._meets(nearest) else 'no'} value {span} meets it, and this one comes nearest"
            return Answer(nearest.value, [f"the target lies outside the range: {cause}", *notes])
        if crossings[1:]:
            notes.append(f"{self.metric} crosses the target more than once, and this is the lowest such value")
        low, high = crossings[0]
        if self._is_settled(low, high):
            return Answer(min(max(self._guess(line, low, high), low.value), high.value), notes)
        return Answer((low if self._meets(low) else high).value, notes)

    def _meets(self, point: Point) -> bool:
        return bool(COMPARISONS[self.symbol](point.result, self.level))

    def _crossings(self, line: Line) -> list[tuple[Point, Point]]:
        return [(low, high) for low, high in pairwise(line.measured) if self._meets(low) != self._meets(high)]

    def _is_settled(self, *ends: Point) -> bool:
        return any(abs(point.result - self.level) < point.error for point in ends)

    def _guess(self, line: Line, low: Point, high: Point) -> float:
        """Rounded toward the end that meets the target."""
        value = low.value + (high.value - low.value) * (self.level - low.result) / (high.result - low.result)
        return line.rounded((math.floor if self._meets(low) else math.ceil)(value / line.unit) * line.unit)

    def _too_few(self, line: Line, runs_of_share: float | None) -> list[str]:
        if runs_of_share and (rare := min(self.level, 1 - self.level)) > 0 and runs_of_share * rare < _RARE_EVENTS:
            needed = math.ceil(round(_RARE_EVENTS / rare, 6))
            return [f"the runs are too few for a share of {shown(self.level)}: take at least {needed:,}"]
        in_doubt = any(abs(point.result - self.level) < _DISTINCT / 2 * point.error for point in line.measured)
        return ["the runs are too few to tell the values apart"] * (line.is_flat and in_doubt)


def goal_of(lowest: str | None, highest: str | None, target: str | None) -> Goal:
    match lowest, highest, target:
        case str(), None, None:
            return Best(lowest, 1)
        case None, str(), None:
            return Best(highest, -1)
        case None, None, str():
            return _target(target)
    raise QueryError("give exactly one of `lowest`, `highest` and `target`")


def _target(text: str) -> Crossing:
    try:
        metric, symbol, level = split_comparison(text)
        if symbol not in ("==", "!=") and math.isfinite(float(level)):
            return Crossing(metric, symbol, float(level))
    except ValueError:
        pass
    raise QueryError(f"the target {text[:80]!r} is not like wrong<=0.05: a metric, one of <= >= < >, and a number")
