"""The moments of a block's runs at one step: the leaves of the merge tree.

Each run counts by its distance from the block's first. Lanes half a strip apart share a sum, which takes in one strip
after another, and those sums are added by halves. A CPU and a GPU both keep to that order.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from banditgrid.core.kernel.memory.block import counted, how_many
from banditgrid.core.lanes import threads
from banditgrid.core.lanes.flow import Variable, add_local_area, argument, span, times, when
from banditgrid.core.lanes.maths import fused, minimum
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import BOOL, F64, I64, LANES, U32, Operand, Value, of, where
from banditgrid.core.planning.variants import WIDEST

_HALF = LANES // 2
_STRIDE = WIDEST + _HALF  # the spare half also keeps neighbouring kinds in different banks of a GPU's memory


class _Sums:
    def __init__(self, zero: Value) -> None:
        self.both = Variable(zero), Variable(zero)

    def add(self, low: Value, high: Value) -> None:
        """Spare lanes repeat the first run, so they add 0."""
        total, squares = self.both
        total.value += low + high
        squares.value = fused(high, high, fused(low, low, squares.value))


def block_sums(count: int, point: Value) -> "_CpuSums | _ThreadSums":
    """For so many kinds of value, at the recorded turn of this number.

    `add` takes a strip's values. Then `moments` gives each kind's place, with its shift, total and squares.
    """
    if target().gpu:
        return _ThreadSums(count, point)
    return _WideSums(count) if target().strip == LANES else _NarrowSums(count)


class _CpuSums(ABC):
    """A condition is counted, which is quicker than adding it up."""

    def __init__(self, count: int) -> None:
        self._counts = [Variable(of(0, I64)) for _ in range(count)]
        self._summed: list[int] = []

    def add(self, values: list[Value]) -> None:
        self._summed = [place for place, value in enumerate(values) if value.kind != BOOL]
        for count, value in zip(self._counts, values, strict=True):
            if value.kind == BOOL:
                count.value += how_many(value)
        self._take({place: values[place].to(F64).spread() for place in self._summed})

    def moments(self) -> Iterator[tuple[Operand, list[Value]]]:
        for place, count in enumerate(self._counts):
            if place in self._summed:
                shift, sums = self._result(place)
                yield place, [shift, *(part.value.sum() for part in sums.both)]
            else:
                yield place, [of(0, F64), count.value, count.value]

    @abstractmethod
    def _take(self, values: dict[int, Value]) -> None: ...

    @abstractmethod
    def _result(self, place: int) -> tuple[Value, _Sums]: ...


class _WideSums(_CpuSums):
    """With AVX-512, they stay in registers."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        zeros, _ = of(0, F64).spread().halves()
        self._shifts, self._sums = [Variable(of(0, F64)) for _ in range(count)], [_Sums(zeros) for _ in range(count)]

    def _take(self, values: dict[int, Value]) -> None:
        with when(argument("before") == 0, likely=False):
            for place, value in values.items():
                self._shifts[place].value = value.lane(0)
        for place, value in values.items():
            self._sums[place].add(*(value - self._shifts[place].value).halves())

    def _result(self, place: int) -> tuple[Value, _Sums]:
        return self._shifts[place].value, self._sums[place]


class _NarrowSums(_CpuSums):
    """Strips of 8 leave their values on the stack, to be added up in pairs."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        add_local_area("curves", count * _STRIDE * F64.size)

    def _take(self, values: dict[int, Value]) -> None:
        for place, value in values.items():
            Array("curves", F64, (place * _STRIDE + argument("before")) * F64.size).set_row(0, value)

    def _result(self, place: int) -> tuple[Value, _Sums]:
        rows, strips = Array("curves", F64, place * _STRIDE * F64.size), (argument("runs") + (_HALF - 1)) // _HALF
        shift, sums = rows[0], _Sums(of(0, F64).spread())
        rows.set_row(strips, shift)  # in case the last has no partner
        with times((strips + 1) // 2) as pair:
            sums.add(rows.row(2 * pair) - shift, rows.row(2 * pair + 1) - shift)
        return shift, sums


class _ThreadSums:
    """On a GPU. All threads leave their values in shared memory, where half a strip of threads adds up each kind."""

    def __init__(self, count: int, point: Value) -> None:
        # Points take two buffers in turn, so that no thread waits for the sums.
        size = count * _STRIDE
        self._shared = threads.Shared("curves", F64, (point.to(U32) & 1) * size * F64.size, count=2 * size)
        self._count, self._point, self._conditions = count, point.to(U32), 0

    def add(self, values: list[Value]) -> None:
        for place, value in enumerate(values):
            self._conditions |= (value.kind == BOOL) << place
            own = value & counted() if value.kind == BOOL else value
            self._shared[threads.thread() + place * _STRIDE] = own.to(F64).lane(0)

    def moments(self) -> Iterator[tuple[Operand, list[Value]]]:
        threads.barrier()
        size, warps = threads.block_size(), -(-self._count * _HALF // threads.WARP)
        first = (threads.thread() + self._point * threads.WARP) & (size - 1)  # the warps take turns, too
        for index in span(first, warps * threads.WARP, size):
            place, lane = minimum(index.to(U32) // _HALF, self._count - 1), index.to(U32) % _HALF
            start, sums = place * _STRIDE, _Sums(of(0, F64))
            shift = where((of(self._conditions, U32) >> place) & 1 == 1, 0, self._shared[start])
            for strip in range(0, WIDEST, LANES):
                with when(strip < size):
                    sums.add(*(self._shared[(start + lane).to(I64) + strip + half] - shift for half in (0, _HALF)))
            parts = [threads.sum_among(_HALF, part.value) for part in sums.both]
            with when(index == place * _HALF):
                yield place, [shift, *parts]
