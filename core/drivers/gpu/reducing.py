"""Kernels that reduce what games leave on the GPU, so that little has to travel."""

from typing import NamedTuple

from llvmlite import ir

from banditgrid.core.lanes import threads
from banditgrid.core.lanes.flow import Address, Variable, argument, repeat_while, span, when
from banditgrid.core.lanes.maths import maximum, minimum
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.target import NVIDIA, writing_for
from banditgrid.core.lanes.values import BOOL, F64, I64, U32, Value, intrinsic, of, where
from banditgrid.core.results.sketch import BIN_BITS, DROPPED_BITS
from banditgrid.core.results.tree import LEAF, merged_sums, with_run

_SCATTER = 0x1E3779B97F4A7C15  # odd, with no pattern in its bits
_MOMENTS, _VALUES, _TABLE = Array("moments", F64), Array("values", F64), Array("table", I64)


class Merge(NamedTuple):
    """One level of the tree. Each subtree of `reach` leaves is held in its first, and takes in its sibling."""

    moments: Address
    """[leaf, cell, order, series]"""
    threads: int
    cells: int
    series: int
    reach: int
    leaf_runs: int
    runs: int


class Leaves(NamedTuple):
    values: Address
    """From the first series that is wanted."""
    baselines: Address
    moments: Address
    threads: int
    cells: int
    series: int
    runs: int
    padded_runs: int
    cell_stride: int


class Count(NamedTuple):
    """Sketches, in one hash table. An entry has a key of `Sketch` above the `count_bits` of its count."""

    values: Address
    cells: Address
    table: Address
    threads: int
    cell_count: int
    series: int
    runs: int
    padded_runs: int
    cell_stride: int
    count_bits: int
    table_bits: int


class Collect(NamedTuple):
    table: Address
    entries: Address
    length: Address
    threads: int


def source() -> str:
    module = ir.Module()
    with writing_for(NVIDIA):
        for arguments, write in ((Merge, _merge), (Leaves, _leaves), (Count, _count), (Collect, _collect)):
            with threads.kernel(module, arguments.__name__, arguments), when(threads.own_index() < argument("threads")):
                write(threads.own_index())
    return str(module)


def _divided(index: Value, size: Value) -> tuple[Value, Value]:
    quotient = index // size
    return quotient, index - quotient * size


def _merge(index: Value) -> None:
    cells, series, reach, leaf_runs = map(argument, ("cells", "series", "reach", "leaf_runs"))
    pair, place = _divided(index, cells * series)
    cell, at = _divided(place, series)
    own, theirs = ((leaf * cells + cell) * 3 * series + at for leaf in (2 * pair * reach, (2 * pair + 1) * reach))
    their_runs = minimum(reach * leaf_runs, argument("runs") - (2 * pair + 1) * reach * leaf_runs).to(F64)
    (shift, total, squares), later = (
        [_MOMENTS[start + order * series] for order in range(3)] for start in (own, theirs)
    )
    sums = merged_sums(later[0] - shift, total, squares, later[1], later[2], their_runs)
    _MOMENTS[own + series], _MOMENTS[own + 2 * series] = sums


def _series_start(cell: Value, at: Value) -> Value:
    return cell * argument("cell_stride") + at * argument("padded_runs")


def _leaves(index: Value) -> None:
    series, runs = argument("series"), argument("runs")
    place, leaf = _divided(index, (runs + LEAF - 1) // LEAF)
    cell, at = _divided(place, series)
    baseline = Array("baselines", I64)[cell]

    def value(run: Value) -> Value:
        own, theirs = (_VALUES[_series_start(one, at) + run] for one in (cell, maximum(baseline, 0)))
        return where(baseline < 0, own, own - theirs)

    shift, total, squares = value(leaf * LEAF), Variable(of(0, F64)), Variable(of(0, F64))
    for run in span(leaf * LEAF, minimum(runs, (leaf + 1) * LEAF)):
        total.value, squares.value = with_run(total.value, squares.value, value(run) - shift)
    for order, moment in enumerate((shift, total.value, squares.value)):
        _MOMENTS[((leaf * argument("cells") + cell) * 3 + order) * series + at] = moment


def _count(index: Value) -> None:
    """A warp has runs of one series, and neighbouring warps have other series, so few threads meet at an entry."""
    bits, lane = argument("count_bits"), index % threads.WARP
    group, place = _divided(index // threads.WARP, argument("cell_count") * argument("series"))
    cell, at = _divided(place, argument("series"))
    run = group * threads.WARP + lane
    value = _VALUES[_series_start(Array("cells", I64)[cell], at) + minimum(run, argument("runs") - 1)]
    key = where(run < argument("runs"), (place << BIN_BITS) | (value.reinterpreted() >> DROPPED_BITS), -1)
    peers = threads.equal_in_warp(key)
    with when((key >= 0) & (peers & ((of(1, U32) << lane.to(U32)) - 1) == 0)):  # the first of them counts for all
        count, size = intrinsic("ctpop", peers).to(I64), of(1, I64) << argument("table_bits")
        slot, searching = Variable(key * _SCATTER >> (64 - argument("table_bits"))), Variable(of(True, BOOL))
        with repeat_while(lambda: searching.value):
            entry = threads.set_if_zero(_TABLE, slot.value, (key << bits) | count)
            with when((entry != 0) & (entry >> bits == key)):
                threads.add_atomically(_TABLE, slot.value, count)
            searching.value, slot.value = (entry != 0) & (entry >> bits != key), (slot.value + 1) & (size - 1)


def _collect(index: Value) -> None:
    with when((entry := _TABLE[index]) != 0):
        Array("entries", I64)[threads.add_atomically(Array("length", I64), 0, of(1, I64))] = entry
