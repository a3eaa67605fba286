"""The moments of a block's metrics at one step."""

from banditgrid.core.kernel.memory.block import how_many
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, argument, when
from banditgrid.core.lanes.maths import fused
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import BOOL, F64, I64, Value, of
from banditgrid.core.results.tables import METRICS

_POINTS, _MOMENTS = Array("points", I64), Array("moments", F64)


class Recorder:
    """Moments are [shift, sum, sum of squares][point][metric], with the sums taken around the shift."""

    def __init__(self, state: State, step: Value, points: int) -> None:
        self._point, self._points = state.slot("point", I64, in_lanes=False), state.numbers.whole(points)
        self._number = self._point.value
        self.due = step == _POINTS[self._number]
        self._counts = [Variable(of(0, I64)) for _ in METRICS]
        self._shifts = [Variable(of(0, F64)) for _ in METRICS]
        zeros, _ = of(0, F64).spread().halves()  # sums half as wide as a strip all stay in registers
        self._sums = [(Variable(zeros), Variable(zeros)) for _ in METRICS]
        self._counted: list[bool] = []

    def add(self, metrics: list[Value]) -> None:
        """One strip's values. A condition is counted, which is quicker than adding it up."""
        self._counted = [metric.kind == BOOL for metric in metrics]
        with when(argument("before") == 0, likely=False):
            for metric, shift in zip(metrics, self._shifts, strict=True):
                if metric.kind != BOOL:
                    shift.value = metric.lane(0)
        for metric, count, shift, (total, squares) in zip(metrics, self._counts, self._shifts, self._sums, strict=True):
            if metric.kind == BOOL:
                count.value += how_many(metric)
            else:
                low, high = (metric - shift.value).halves()  # 0 in spare lanes, which repeat the shift's run
                total.value += low + high
                squares.value = fused(high, high, fused(low, low, squares.value))
        with when(self._number == self._points - 1, likely=False):
            for place, metric in enumerate(metrics):
                Array("finals", F64, place * argument("finals_stride")).set_row(0, metric)

    def close(self) -> None:
        with when(self.due):
            for place, (count, shift, sums) in enumerate(zip(self._counts, self._shifts, self._sums, strict=True)):
                found = [count.value if self._counted[place] else part.value.sum() for part in sums]
                for order, moment in enumerate([shift.value, *found]):
                    _MOMENTS[(order * self._points + self._number) * len(METRICS) + place] = moment
            self._point.value = self._number + 1
