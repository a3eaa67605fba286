"""Small tables, read by shuffling a register."""

from collections.abc import Sequence

from llvmlite import ir

from banditgrid.core.lanes.values import F32, LANES, U32, Value, where, writing


def looked_up(table: Sequence[float], indices: Value) -> Value:
    """Each lane's entry in a table of `LANES` numbers, by the last bits of its index."""
    from banditgrid.core.lanes.compiler import has_feature  # a process that only plans is spared numba

    if has_feature("avx512f") or not has_feature("avx2"):
        return _shuffled(table, indices)
    # LLVM finds AVX2's shuffle only if table and indices each fit one of its registers.
    half = LANES // 2
    lower, upper = (
        _joined(*(_shuffled(part, some) for some in indices.halves())) for part in (table[:half], table[half:])
    )
    return where(indices & half != 0, upper, lower)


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
