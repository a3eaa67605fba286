"""A number for each lane, or for each arm in each lane, and how it is read and written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias, TypeGuard

from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import BOOL, U32, Operand, Value, of, where

Index: TypeAlias = int | Value
"""An arm's number: the same for all lanes, or one for each."""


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


Watch: TypeAlias = Callable[[Index, Operand, Value], None]
"""Hears of each write to a column: the arm, its number, and the lanes."""


@dataclass(frozen=True, eq=False)
class Stored(Value):
    """A number just as a column holds it."""

    column: "PerArm"
    arm: Index


@dataclass(frozen=True, eq=False)
class Either(Value):
    """Each lane's of two arms' numbers."""

    each: tuple[Value, Value]


@dataclass(eq=False)
class PerArm:
    """One number for each arm in each lane."""

    locate: Callable[[], Array]
    unrolled: int
    packed: int = 1
    """The arms that share a row, and so each read and write all its bits."""
    settles: bool = False
    """The arm with the highest number seldom changes."""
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

    def write(self, arm: Index, value: Operand, only: Value) -> None:
        """For `put`, unless it `selects`."""
        rows, row = self.locate(), self.row_of(arm)
        if differs(row):
            rows.scatter_rows(row, value, only)
        else:
            rows.set_row_where(row, value, only)


def put(arm: Index, values: Mapping[PerArm, Operand], only: Value | None = None) -> None:
    """Set several numbers of one arm, in the lanes where `only` holds."""
    only = of(True, BOOL) if only is None else only
    for column, value in values.items():
        column.written = True
        for watch in column.watches:
            watch(arm, value, only)
    if unrolled := max((column.unrolled for column in values if column.selects(arm)), default=0):
        for index, (column, value) in product(range(unrolled), values.items()):
            if index % column.packed == 0:
                row = column.row_of(index)
                column.locate().set_row_where(row, value, only & (column.row_of(arm) == row))
        return
    for column, value in values.items():
        column.write(arm, value, only)
