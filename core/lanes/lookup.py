"""Small tables, which a CPU reads by shuffling a register."""

from collections.abc import Sequence

from llvmlite import ir

from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import F32, LANES, U32, Value, where, writing


def looked_up(table: Sequence[float], indices: Value) -> Value:
    """Each lane's entry in a table of `LANES` numbers, by the last bits of its index."""
    if target().gpu:
        return _loaded(table, indices.lane(0) % LANES).spread()
    if target().has("avx512f") or not target().has("avx2"):
        return _shuffled(table, indices)
    # LLVM finds AVX2's shuffle only if table and indices each fit one of its registers.
    half = LANES // 2
    lower, upper = (
        _joined(*(_shuffled(part, some) for some in indices.halves())) for part in (table[:half], table[half:])
    )
    return where(indices & half != 0, upper, lower)


def _loaded(table: Sequence[float], index: Value) -> Value:
    builder, entries = writing.get().builder, ir.ArrayType(F32.type(), len(table))(list(table))
    stored = ir.GlobalVariable(builder.module, entries.type, builder.module.get_unique_name("table"))
    stored.linkage, stored.global_constant, stored.unnamed_addr, stored.initializer = "internal", True, True, entries
    return Value(builder.load(builder.gep(stored, [U32.type()(0), index.code], True)), F32)


def _shuffled(table: Sequence[float], indices: Value) -> Value:
    builder, vector = writing.get().builder, F32.type(len(table))
    found, places = ir.Constant(vector, None), indices & _same(len(table) - 1, len(table))
    for lane in map(U32.type(), range(len(table))):
        entry = builder.extract_element(vector(list(table)), builder.extract_element(places.code, lane))
        found = builder.insert_element(found, entry, lane)
    return Value(found, F32)


def _same(number: int, lanes: int) -> Value:
    return Value(U32.type(lanes)([number] * lanes), U32)


def _joined(low: Value, high: Value) -> Value:
    return Value(writing.get().builder.shuffle_vector(low.code, high.code, U32.type(LANES)(list(range(LANES)))), F32)
