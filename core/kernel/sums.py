"""The moments of a block's runs at one step: the leaves of the merge tree."""

from collections.abc import Iterator

from banditgrid.core.kernel.memory.block import how_many
from banditgrid.core.lanes.flow import Variable, argument, when
from banditgrid.core.lanes.maths import fused
from banditgrid.core.lanes.values import BOOL, F64, I64, Operand, Value, of


class StripSums:
    """Strips are added one after another, around the first run's value."""

    def __init__(self, count: int) -> None:
        self._counts = [Variable(of(0, I64)) for _ in range(count)]
        self._shifts = [Variable(of(0, F64)) for _ in range(count)]
        zeros, _ = of(0, F64).spread().halves()  # sums half as wide as a strip all stay in registers
        self._sums = [(Variable(zeros), Variable(zeros)) for _ in range(count)]
        self._counted: list[bool] = []

    def add(self, values: list[Value]) -> None:
        """One strip's. A condition is counted, which is quicker than adding it up."""
        self._counted = [value.kind == BOOL for value in values]
        with when(argument("before") == 0, likely=False):
            for value, shift in zip(values, self._shifts, strict=True):
                if value.kind != BOOL:
                    shift.value = value.lane(0)
        for value, count, shift, (total, squares) in zip(values, self._counts, self._shifts, self._sums, strict=True):
            if value.kind == BOOL:
                count.value += how_many(value)
            else:
                low, high = (value.spread() - shift.value).halves()  # 0 in spare lanes, which repeat the shift's run
                total.value += low + high
                squares.value = fused(high, high, fused(low, low, squares.value))

    def moments(self) -> Iterator[tuple[Operand, list[Value]]]:
        """Each value's place, with its shift, total and squares."""
        for place, (count, shift, sums) in enumerate(zip(self._counts, self._shifts, self._sums, strict=True)):
            yield place, [shift.value, *(count.value if self._counted[place] else part.value.sum() for part in sums)]
