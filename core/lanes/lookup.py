"""Small tables of 32-bit numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import BOOL, F32, U32, Value, call, named_call, of, writing

_IN_MEMORY = 32


def table_size() -> int:
    """The entries of a table that this target reads quickly: what one shuffle reaches, if it has any."""
    return target().strip if target().has("avx2") or target().has("avx512f") or target().arm else _IN_MEMORY


def looked_up(table: Sequence[float], indices: Value) -> Value:
    """Each lane's entry in a table of `table_size()`, by the last bits of its index."""
    if len(table) == _IN_MEMORY:
        return _Constants("table", F32, entries=tuple(table)).gather(indices % _IN_MEMORY, of(True, BOOL))
    return shuffled(Value(F32.type(len(table))(list(table)), F32), indices)


def shuffled(entries: Value, indices: Value) -> Value:
    """The same for a table in a register, on a target that has shuffles."""
    if target().arm:
        return _by_bytes(entries, indices)
    shuffle = "x86.avx512.permvar.sf.512" if target().has("avx512f") else "x86.avx2.permps"
    return Value(named_call(shuffle, entries.code.type, [entries.code, indices.code]), F32)


def _by_bytes(entries: Value, indices: Value) -> Value:
    """NEON looks up 16 bytes at a time, in a table of two registers."""
    builder, octets = writing.get().builder, ir.VectorType(ir.IntType(8), 16)
    table = [builder.bitcast(half.code, octets) for half in entries.halves()]
    places = ((indices & 7) * 0x04040404 + 0x03020100).halves()
    found = (call("aarch64.neon.tbl2", octets, [*table, builder.bitcast(half.code, octets)]) for half in places)
    low, high = (builder.bitcast(half, F32.type(4)) for half in found)
    return Value(builder.shuffle_vector(low, high, U32.type(8)(list(range(8)))), F32)


@dataclass(frozen=True, eq=False)
class _Constants(Array):
    entries: tuple[float, ...] = ()

    def base(self) -> Any:
        module, entries = writing.get().builder.module, ir.ArrayType(F32.type(), len(self.entries))(list(self.entries))
        stored = ir.GlobalVariable(module, entries.type, module.get_unique_name(self.area))
        stored.linkage, stored.global_constant, stored.unnamed_addr, stored.initializer = (
            "internal",
            True,
            True,
            entries,
        )
        stored.type = ir.PointerType()
        return stored
