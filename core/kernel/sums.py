"""The moments of a block's runs at one step: the leaves of the merge tree.

Each run counts by its distance from the block's first. Lanes half a strip apart share a sum, which takes in one strip
after another, and those sums are added by halves. A CPU and a GPU both keep to that order.
"""

from collections.abc import Iterator

from banditgrid.core.kernel.memory.block import counted, how_many
from banditgrid.core.lanes import threads
from banditgrid.core.lanes.flow import Variable, argument, span, when
from banditgrid.core.lanes.maths import fused, minimum
from banditgrid.core.lanes.values import BOOL, F64, I64, LANES, U32, Operand, Value, of, where
from banditgrid.core.planning.variants import WIDEST

_HALF = LANES // 2


class _Sums:
    def __init__(self, zero: Value) -> None:
        self.both = Variable(zero), Variable(zero)

    def add(self, low: Value, high: Value) -> None:
        """Spare lanes repeat the first run, so they add 0."""
        total, squares = self.both
        total.value += low + high
        squares.value = fused(high, high, fused(low, low, squares.value))


class StripSums:
    """On a CPU."""

    def __init__(self, count: int) -> None:
        self._counts = [Variable(of(0, I64)) for _ in range(count)]
        self._shifts = [Variable(of(0, F64)) for _ in range(count)]
        zeros, _ = of(0, F64).spread().halves()  # sums half as wide as a strip all stay in registers
        self._sums = [_Sums(zeros) for _ in range(count)]
        self._counted: list[bool] = []

    def add(self, values: list[Value]) -> None:
        """One strip's. A condition is counted, which is quicker than adding it up."""
        self._counted = [value.kind == BOOL for value in values]
        with when(argument("before") == 0, likely=False):
            for value, shift in zip(values, self._shifts, strict=True):
                if value.kind != BOOL:
                    shift.value = value.lane(0)
        for value, count, shift, sums in zip(values, self._counts, self._shifts, self._sums, strict=True):
            if value.kind == BOOL:
                count.value += how_many(value)
            else:
                sums.add(*(value.spread() - shift.value).halves())

    def moments(self) -> Iterator[tuple[Operand, list[Value]]]:
        """Each value's place, with its shift, total and squares."""
        for place, (count, shift, sums) in enumerate(zip(self._counts, self._shifts, self._sums, strict=True)):
            parts = (count.value if self._counted[place] else part.value.sum() for part in sums.both)
            yield place, [shift.value, *parts]


class ThreadSums:
    """On a GPU. All threads leave their values in shared memory, where half a strip of threads adds up each kind."""

    _STRIDE = WIDEST + _HALF  # so that neighbouring kinds lie in different banks

    def __init__(self, count: int, point: Value) -> None:
        # Points take two buffers in turn, so that no thread waits for the sums.
        size = count * self._STRIDE
        self._shared = threads.Shared("curves", F64, (point.to(U32) & 1) * size * F64.size, count=2 * size)
        self._count, self._point, self._conditions = count, point.to(U32), 0

    def add(self, values: list[Value]) -> None:
        for place, value in enumerate(values):
            self._conditions |= (value.kind == BOOL) << place
            own = value & counted() if value.kind == BOOL else value
            self._shared[threads.thread() + place * self._STRIDE] = own.to(F64).lane(0)

    def moments(self) -> Iterator[tuple[Operand, list[Value]]]:
        threads.barrier()
        size, warps = threads.block_size(), -(-self._count * _HALF // threads.WARP)
        first = (threads.thread() + self._point * threads.WARP) & (size - 1)  # the warps take turns, too
        for index in span(first, warps * threads.WARP, size):
            place, lane = minimum(index.to(U32) // _HALF, self._count - 1), index.to(U32) % _HALF
            start, sums = place * self._STRIDE, _Sums(of(0, F64))
            shift = where((of(self._conditions, U32) >> place) & 1 == 1, 0, self._shared[start])
            for strip in range(0, WIDEST, LANES):
                with when(strip < size):
                    sums.add(*(self._shared[(start + lane).to(I64) + strip + half] - shift for half in (0, _HALF)))
            parts = [threads.sum_among(_HALF, part.value) for part in sums.both]
            with when(index == place * _HALF):
                yield place, [shift, *parts]
