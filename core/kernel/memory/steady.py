"""Columns for an agent that seldom changes its arm, or changes it alike in all games."""

from collections.abc import Iterator
from dataclasses import dataclass

from banditgrid.core.kernel.memory.columns import Index, PerArm, Slot, differs
from banditgrid.core.lanes.flow import when
from banditgrid.core.lanes.values import BOOL, U32, Operand, Value, of, where

NO_ARM = 2**31


@dataclass(eq=False, kw_only=True)
class Steady(PerArm):
    """Holds the number of each lane's latest arm in a slot, so that a step need not gather or scatter."""

    arm: Slot
    held: Slot
    newer: Slot
    """Is 1 if the rows lack what is held."""

    def __getitem__(self, arm: Index) -> Value:
        if not differs(arm):
            return where(self.arm.value == of(arm, U32), self.held.value, super().__getitem__(arm))
        self._hold(arm)
        return self.held.value

    def write(self, arm: Index, value: Operand, only: Value) -> None:
        if differs(arm):
            self._hold(arm)
            self.newer.value = of(1, U32)
        else:
            super().write(arm, value, only)
        self.held.value = where(only & (self.arm.value == of(arm, U32)), value, self.held.value)

    def _hold(self, arm: Value) -> None:
        with when(arm != self.arm.value):
            with when(self.newer.value == 1):
                for index in _shared_if_alike(self.arm.value):
                    super().write(index, self.held.value, of(True, BOOL))
            for index in _shared_if_alike(arm):
                self.held.value = super().__getitem__(index)
            self.arm.value, self.newer.value = arm, of(0, U32)


def _shared_if_alike(arm: Value) -> Iterator[Value]:
    """Two branches: with one arm for all lanes if they agree, and else with each lane's."""
    with when(~(apart := (arm != arm.lane(0)).any())):
        yield arm.lane(0)
    with when(apart):
        yield arm
