"""Columns of few arms that are the same in every game, such as true means that are not drawn."""

from dataclasses import dataclass, replace

from banditgrid.core.kernel.memory.columns import Index, PerArm, differs
from banditgrid.core.lanes.lookup import shuffled
from banditgrid.core.lanes.target import LANES
from banditgrid.core.lanes.values import F32, F64, I64, U32, Operand, Value, of


@dataclass(eq=False)
class Alike(PerArm):
    """A row holds 32 bits of every arm's number, so one shuffle finds each lane's. A write is for all lanes."""

    def __getitem__(self, arm: Index) -> Value:
        kind, rows, places = self.locate().kind, replace(self.locate(), kind=F32), of(arm, U32).spread()
        low = shuffled(rows.row(0), places)
        if kind == F64:
            high = shuffled(rows.row(1), places)
            return (high.reinterpreted().to(I64) << 32 | low.reinterpreted()).reinterpreted()
        return low if kind == F32 else low.reinterpreted()

    def selects(self, arm: Index) -> bool:
        return False

    def write(self, arm: Index, value: Operand, only: Value) -> None:
        assert only.always and not differs(arm)
        kind, words = self.locate().kind, replace(self.locate(), kind=U32)
        number = of(value, kind).lane(0)
        words[arm] = bits = number if kind == U32 else number.reinterpreted()
        if kind == F64:
            words[arm + LANES] = bits >> 32
