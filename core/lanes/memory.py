"""Reading and writing the memory that a routine is given."""

from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir

from banditgrid.core.lanes.flow import when
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import (
    BOOL,
    I64,
    U32,
    Kind,
    Operand,
    Value,
    call,
    lane_numbers,
    of,
    where,
    writing,
)


@dataclass(frozen=True, eq=False)
class Array:
    """Elements of one kind, from `offset` bytes into the area of that name. A row is an element for each lane."""

    area: str
    kind: Kind
    offset: Operand = 0
    private: bool = False
    """On a GPU each thread has this area to itself, so a row there is one element."""

    def __getitem__(self, index: Operand) -> Value:
        return self._load(self.address(index), 0)

    def __setitem__(self, index: Operand, value: Operand) -> None:
        self._store(self.address(index), of(value, self.kind))

    def latest(self, index: Operand) -> Value:
        """An element that another thread may change at any time."""
        value = self[index]
        value.code.__class__ = _VolatileLoad
        return value

    def after(self, rows: Operand) -> "Array":
        """The same array without its first rows."""
        return replace(self, offset=of(self.offset, I64) + of(rows, I64) * (self.kind.size * target().strip))

    def row(self, index: Operand) -> Value:
        return self._load(self._row_address(index), target().width)

    def set_row(self, index: Operand, value: Operand) -> None:
        self._store(self._row_address(index), of(value, self.kind).spread())

    def set_row_where(self, index: Operand, value: Operand, only: Value) -> None:
        """Where that is no masked store, a volatile load spares LLVM holding the row since its last read."""
        old = self._load(address := self._row_address(index), target().width)
        self._store(address, where(only, of(value, self.kind), old))
        if only.lanes and not target().masks_stores:
            old.code.__class__ = _VolatileLoad

    def gather(self, indices: Value, only: Value) -> Value:
        """The element at each lane's index, and 0 where `only` does not hold."""
        if not target().gathers:
            return where(only, _from_lanes([self[index] for index in _each(where(only, indices, 0))]), 0)
        zeros = self.kind.type(indices.lanes)(None)
        arguments = [self._addresses(indices), U32.type()(self.kind.size), only.spread().code, zeros]
        return Value(call("masked.gather", zeros.type, arguments), self.kind)

    def gather_rows(self, rows: Value, after: int = 0) -> Value:
        """Each lane's element of its own row, or of one so many `after` that."""
        if target().gathers:
            return self.gather((rows + after) * target().strip + lane_numbers(), of(True, BOOL))
        return _from_lanes([self._load(address, 0) for address in self._in_rows(rows, after)])

    def scatter_rows(self, rows: Value, value: Operand, only: Value) -> None:
        value = of(value, self.kind).spread()
        if target().gpu:
            with when(only):
                self.set_row(rows.lane(0), value)
        elif target().gathers:
            addresses = self._addresses(rows * target().strip + lane_numbers())
            call(
                "masked.scatter", ir.VoidType(), [value.code, addresses, U32.type()(self.kind.size), only.spread().code]
            )
        else:
            if not only.always:  # the other lanes write back their element of the first row
                rows, value = where(only, rows, 0), where(only, value, self.row(0))
            for lane, address in enumerate(self._in_rows(rows)):
                self._store(address, value.lane(lane))

    def _in_rows(self, rows: Value, after: int = 0) -> list[Any]:
        if target().gpu:
            return [self._row_address(rows.lane(0) + after)]
        # Each lane's index is worked out once for all arrays, and the rest of its address is a constant.
        start, skipped = (self.address(0), 0) if isinstance(self.offset, Value) else (self.base(), self.offset)
        builder, element, start = writing.get().builder, self.kind.type(), _settled(start)
        skipped = int(skipped) // self.kind.size + after * target().strip
        own = (builder.gep(start, [index.code], True, source_etype=element) for index in _each(rows, target().strip))
        return [
            builder.gep(one, [I64.type()(skipped + lane)], True, source_etype=element) for lane, one in enumerate(own)
        ]

    def base(self) -> Any:
        return writing.get().arguments[self.area]

    def address(self, index: Operand) -> Any:
        position = of(self.offset, I64) + of(index, I64) * self.kind.size
        return writing.get().builder.gep(self.base(), [position.code], True, source_etype=ir.IntType(8))

    def _row_address(self, index: Operand) -> Any:
        if not target().gpu:
            return self.address(index * target().strip)
        return self.address(index if self.private else index * target().strip + lane_numbers().lane(0))

    def _addresses(self, indices: Value) -> Any:
        addresses = writing.get().builder.gep(self.address(0), [indices.code], True, source_etype=self.kind.type())
        addresses.type = ir.VectorType(ir.PointerType(), indices.lanes)  # llvmlite assumes one index
        return addresses

    def _load(self, address: Any, lanes: int) -> Value:
        return Value(writing.get().builder.load(address, align=self.kind.size, typ=self.kind.type(lanes)), self.kind)

    def _store(self, address: Any, value: Value) -> None:
        writing.get().builder.store(value.code, address, align=self.kind.size)


def _each(indices: Value, factor: int = 1) -> list[Value]:
    """Each lane's, times a `factor` that keeps it within its kind. They leave the register two at a time."""
    if target().gpu or indices.kind != U32:
        return [indices.lane(lane).to(I64) * factor for lane in range(target().width)]
    pairs = Value(writing.get().builder.bitcast(indices.code, I64.type(indices.lanes // 2)), I64)
    scaled = (Value(_settled((pairs.lane(index) * factor).code), I64) for index in range(pairs.lanes))
    return [Value(_settled(half.code), I64) for pair in scaled for half in (pair & (2**32 - 1), pair >> 32)]


def _settled(code: Any) -> Any:
    """An address or an index, hidden from LLVM, which would otherwise work it out anew for each use."""
    same = writing.get().builder.asm(ir.FunctionType(code.type, [code.type]), "", "=r,0", [code], False)
    same.attributes.update(("readnone", "nounwind"))
    return same


def _from_lanes(values: list[Value]) -> Value:
    code = ir.Constant(values[0].kind.type(len(values)), None)
    for lane, value in enumerate(values):
        code = writing.get().builder.insert_element(code, value.code, U32.type()(lane))
    return Value(code, values[0].kind)


@dataclass(frozen=True, eq=False)
class Elsewhere(Array):
    """Outside the routine's areas: `offset` is its address."""

    def address(self, index: Operand) -> Any:
        position = of(self.offset, I64) + of(index, I64) * self.kind.size
        return writing.get().builder.inttoptr(position.code, ir.PointerType())


class _VolatileLoad(ir.LoadInstr):  # type: ignore[misc]
    """llvmlite has no such instruction."""

    def descr(self, buffer: list[str]) -> None:
        super().descr(buffer)
        buffer[-1] = buffer[-1].replace("load", "load volatile", 1)
