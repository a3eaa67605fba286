"""The memory of one strip of games, which lasts from one call of the kernel to the next."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple, TypeAlias, TypeGuard, cast

from banditgrid.core.kernel.memory.numbers import Numbers
from banditgrid.core.lanes.flow import argument, span
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import BOOL, I64, U32, Kind, Operand, Value, of, where
from banditgrid.core.planning.variants import Variant
from banditgrid.core.spec.family import Source

Index: TypeAlias = int | Value
"""An arm's number: the same for all lanes, or one for each."""
Initial: TypeAlias = float | Callable[[Index], Value] | None

CACHE_LINE = 64
_PADDING = 16  # fills up the last group of arms


def differs(index: Index) -> TypeGuard[Value]:
    return isinstance(index, Value) and bool(index.lanes)


def selected(index: Value, count: int, choice: Callable[[int], Value], first: int = 0) -> Value:
    """Each lane's among so many choices, by the bits of its index. They are asked for once each, in order."""
    if count == 1:
        return choice(first)
    half = 2 ** ((count - 1).bit_length() - 1)
    low, high = selected(index, half, choice, first), selected(index, count - half, choice, first + half)
    return where(index & half != 0, high, low)


@dataclass(eq=False)
class Slot:
    """One number for each lane, or without `in_lanes` for all."""

    array: Array
    in_lanes: bool

    @property
    def value(self) -> Value:
        return self.array.row(0) if self.in_lanes else self.array[0]

    @value.setter
    def value(self, value: Value) -> None:
        (self.array.set_row if self.in_lanes else self.array.__setitem__)(0, value)


class Watch(NamedTuple):
    """Hears of the writes to a column."""

    writes: Slot
    arm: Slot
    """Each lane's arm in the latest one."""


@dataclass(frozen=True, eq=False)
class Stored(Value):
    """A number just as a column holds it."""

    column: "PerArm"
    arm: Index


@dataclass(eq=False)
class PerArm:
    """One number for each arm in each lane."""

    locate: Callable[[], Array]
    unrolled: int
    packed: int = 1
    """The arms that share a row, and so each read and write all its bits."""
    written: bool = False
    watches: list[Watch] = field(default_factory=list)

    @property
    def unchecked(self) -> "PerArm":
        """Itself, without the checks on arms that a subclass may add."""
        return self

    def __getitem__(self, arm: Index) -> Value:
        rows, row = self.locate(), self.row_of(arm)
        if self.selects(arm):
            found = selected(of(row, U32), -(-self.unrolled // self.packed), rows.row)
        else:
            found = rows.gather_rows(row) if differs(row) else rows.row(row)
        return found if differs(arm) else Stored(found.code, rows.kind, self, arm)

    def row_of(self, arm: Index) -> Index:
        return arm if self.packed == 1 else arm // self.packed

    def selects(self, arm: Index) -> bool:
        """Whether `arm` is picked from among all rows. A GPU holds them in registers, which have no addresses."""
        return 0 < self.unrolled <= target().most_selected and isinstance(arm, Value) and (differs(arm) or target().gpu)

    def __setitem__(self, arm: Index, value: Operand) -> None:
        put(arm, {self: value})


def put(arm: Index, values: Mapping[PerArm, Operand], only: Value | None = None) -> None:
    """Set several numbers of one arm, in the lanes where `only` holds."""
    only = of(True, BOOL) if only is None else only
    for column in values:
        column.written = True
        for watch in column.watches:
            watch.writes.value += 1
            watch.arm.value = of(arm, U32)
    if unrolled := max((column.unrolled for column in values if column.selects(arm)), default=0):
        for index, (column, value) in product(range(unrolled), values.items()):
            if index % column.packed == 0:
                row = column.row_of(index)
                column.locate().set_row_where(row, value, only & (column.row_of(arm) == row))
        return
    for column, value in values.items():
        rows, row = column.locate(), column.row_of(arm)
        if differs(row):
            rows.scatter_rows(row, value, only)
        else:
            rows.set_row_where(row, value, only)


class State:
    """Things of a fixed size lie in the area "state", and those whose size the spec decides in "bulk"."""

    def __init__(self, variant: Variant, arms: Source, most_arms: int) -> None:
        self.variant, self.most_arms, self._arms = variant, most_arms, arms
        self.numbers = Numbers()
        self.bytes = {"state": 0, "bulk": 0}
        self.faults: dict[str, int] = {}
        self._slots: dict[str, tuple[Slot, float | None]] = {}
        self._columns: dict[str, tuple[PerArm, Initial]] = {}

    @property
    def arms(self) -> Value:
        return of(self.variant.arms, I64) if self.variant.arms else self.numbers.whole(self._arms, "arms")

    def each_arm(self, unroll: bool = True) -> Iterator[Index]:
        return iter(range(self.variant.arms)) if self.variant.arms and unroll else span(0, self.arms)

    def fault(self, message: str) -> int:
        """Its code, from 1."""
        return self.faults.setdefault(message, len(self.faults) + 1)

    def _reserve(self, area: str, size: int) -> int:
        start = self.bytes[area]
        self.bytes[area] += -(-size // CACHE_LINE) * CACHE_LINE
        return start

    def slot(self, name: str, kind: Kind, initial: float | None = 0, in_lanes: bool = True) -> Slot:
        if name not in self._slots:
            offset = self._reserve("state", kind.size * (target().strip if in_lanes else 1))
            self._slots[name] = Slot(Array("state", kind, offset, private=True), in_lanes), initial
        return self._slots[name][0]

    def slot_offsets(self) -> dict[str, int]:
        """In bytes, by name."""
        return {name: cast(int, slot.array.offset) for name, (slot, _) in self._slots.items()}

    def rows(self, kind: Kind, count: int) -> Callable[[], Array]:
        """Room whose size changes no code. The spare row keeps equal arrays off each other's cache sets."""
        offset = self._reserve("bulk", kind.size * target().strip * (count + 1))
        return lambda: Array("bulk", kind, self.numbers.whole(offset, ("offset", offset)))

    def per_arm(self, name: str, kind: Kind, initial: Initial = 0, packed: int = 1) -> PerArm:
        if name not in self._columns:
            if arms := self.variant.arms:
                array = Array("state", kind, self._reserve("state", kind.size * target().strip * arms), private=True)
                self._columns[name] = PerArm(lambda: array, arms, packed), initial
            else:
                self._columns[name] = PerArm(self.rows(kind, self.most_arms + _PADDING), 0, packed), initial
        return self._columns[name][0]

    def scratch(self, kind: Kind) -> PerArm:
        return self.per_arm(f"scratch {len(self._columns)}", kind, None)

    def temporary(self, kind: Kind) -> PerArm:
        """Scratch that is written and read within one loop over strips. They all use the first one's, in the cache."""
        own = self.scratch(kind)
        if target().gpu:
            return own

        def locate() -> Array:
            rows = own.locate()
            back = argument("before") // target().strip * argument(f"{rows.area}_stride")
            return replace(rows, offset=rows.offset - back)

        return PerArm(locate, own.unrolled)

    def watch(self, column: PerArm) -> Watch:
        name = f"watch {len(self._slots)}"
        # Two writes to begin with, since a watcher then reads every arm.
        column.watches.append(Watch(self.slot(f"{name} writes", I64, 2, False), self.slot(f"{name} arm", U32)))
        return column.watches[-1]

    def reset(self, prefixes: tuple[str, ...] = ("",), only: Value | None = None) -> None:
        """Give everything whose name starts so its initial value, if it has one, in the lanes where `only` holds."""
        for name, (slot, value) in self._slots.items():
            if value is not None and name.startswith(prefixes):
                fresh = of(value, slot.array.kind)
                slot.value = fresh if only is None else where(only, fresh, slot.value)
        for arm in self.each_arm(unroll=False):
            for name, (column, initial) in self._columns.items():
                if initial is not None and name.startswith(prefixes):
                    put(arm, {column: initial(arm) if callable(initial) else initial}, only)

    def last_arm(self) -> Value:
        return (self.arms - 1).to(U32)
