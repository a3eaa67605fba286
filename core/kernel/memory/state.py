"""The memory of one strip of games, which lasts from one call of the kernel to the next."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias, cast

from banditgrid.core.kernel.memory.alike import Alike
from banditgrid.core.kernel.memory.columns import Index, PerArm, Slot, put
from banditgrid.core.kernel.memory.numbers import Numbers
from banditgrid.core.kernel.memory.steady import NO_ARM, Steady
from banditgrid.core.lanes.flow import argument, span
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import I64, LANES, U32, Kind, Value, of, where
from banditgrid.core.planning.variants import Variant
from banditgrid.core.spec.family import Source

Initial: TypeAlias = float | Callable[[Index], Value] | None

CACHE_LINE = 64
_PADDING = 16  # fills up the last group of arms


class State:
    """Things of a fixed size lie in the area "state", and those whose size the spec decides in "bulk"."""

    steady = False
    """Columns of many arms that are made from now on are `Steady`."""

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
        """Only unrolled arms can be `packed`."""
        if name not in self._columns:
            if arms := self.variant.arms:
                array = Array("state", kind, self._reserve("state", kind.size * target().strip * arms), private=True)
                self._columns[name] = PerArm(lambda: array, arms, packed), initial
            else:
                self._columns[name] = self._gathered(name, kind), initial
        return self._columns[name][0]

    def alike(self, name: str, kind: Kind) -> PerArm:
        """A column that is the same in all lanes, with no initial value. Only AVX-512's shuffles gain from that."""
        if name not in self._columns and self.variant.arms > 2 and target().has("avx512f") and kind != I64:
            array = Array("state", kind, self._reserve("state", kind.size * LANES))
            self._columns[name] = Alike(lambda: array, self.variant.arms), None
        return self.per_arm(name, kind, None)

    def _gathered(self, name: str, kind: Kind) -> PerArm:
        rows = self.rows(kind, self.most_arms + _PADDING)
        if not self.steady:
            return PerArm(rows, 0)
        arm, newer = self.slot(f"held arm of {name}", U32, NO_ARM), self.slot(f"newer {name}", U32, in_lanes=False)
        return Steady(rows, 0, arm=arm, held=self.slot(f"held {name}", kind, None), newer=newer)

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

    def new_name(self, start: str) -> str:
        """For a slot that nothing else shares."""
        return f"{start} {len(self._slots)}"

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
