"""Percentiles from counts in bins 1/4,096 of a power of two wide. Counts add, so sketches merge exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.results import spill
from banditgrid.core.spec.domains import Amount, Bools, Floats, Ints

DROPPED_BITS = 40
BIN_BITS = 64 - DROPPED_BITS
_SKETCHED_AT_ONCE = 2**17
_MERGED_AT_ONCE = 2**14
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-310, 309)])


class Sketch(NamedTuple):
    """The occupied bins of several series, `size` for each cell. A key is the series and then the bin; keys rise."""

    size: Ints
    keys: Ints
    counts: Ints

    @classmethod
    def of(cls, values: Floats) -> "Sketch":
        """Of values from 0 up, [cell, series, run]."""
        cells, size, runs = values.shape
        bins, step = np.empty((cells * size, runs), np.uint32), max(1, _SKETCHED_AT_ONCE // runs)
        np.right_shift(values.view(np.uint64), DROPPED_BITS, out=bins.reshape(values.shape), casting="unsafe")
        bins.sort()
        occupied = sum(np.count_nonzero(_are_new(bins[slab])) for slab in spill.slabs(len(bins), step))
        keys, counts = (spill.zeros([int(occupied)], np.int64) for _ in range(2))
        filled = 0
        for slab in spill.slabs(len(bins), step):
            firsts = np.flatnonzero(_are_new(bins[slab]))
            keys[filled : filled + len(firsts)] = (slab.start + firsts // runs << BIN_BITS) + bins[slab].ravel()[firsts]
            counts[filled : filled + len(firsts)] = np.diff(firsts, append=bins[slab].size)
            filled += len(firsts)
        return cls(np.array(size), keys, counts)

    @classmethod
    def joined(cls, cells: int, pieces: Sequence[tuple[Ints, "Sketch"]]) -> "Sketch":
        size, keys = pieces[0][1].size, []
        for places, piece in pieces:
            moves = (places - np.arange(len(places))) * size << BIN_BITS
            lengths = np.diff(piece.keys.searchsorted(np.arange(len(places) + 1) * size << BIN_BITS))
            keys.append(piece.keys + moves.repeat(lengths))
        return cls(size, np.concatenate(keys), np.concatenate([piece.counts for _, piece in pieces]))

    def followed_by(self, later: "Sketch", runs: Ints) -> "Sketch":
        """A slab of keys at a time, which stays in the cache."""
        keys, counts = (spill.zeros([len(self.keys) + len(later.keys)], np.int64) for _ in range(2))
        filled = taken = 0
        for slab in spill.slabs(len(self.keys), _MERGED_AT_ONCE):
            stop = later.keys.searchsorted(self.keys[slab.stop]) if slab.stop < len(self.keys) else len(later.keys)
            both = np.concatenate([self.keys[slab], later.keys[taken:stop]])
            order = both.argsort(kind="stable")
            both, sums = both[order], np.concatenate([self.counts[slab], later.counts[taken:stop]])[order].cumsum()
            lasts = np.flatnonzero(np.diff(both, append=-1))
            keys[filled : filled + len(lasts)] = both[lasts]
            counts[filled : filled + len(lasts)] = np.diff(sums[lasts], prepend=0)
            filled, taken = filled + len(lasts), int(stop)
        return Sketch(self.size, keys[:filled], counts[:filled])

    def percentiles(self, runs: Ints, levels: Sequence[int], last_step: Amount | None = None) -> Floats:
        """[level, cell, series]: the least value that this share of a cell's runs do not pass, within 0.1%.

        With a `last_step`, the values are steps up to it.
        """
        series = len(runs) * int(self.size)
        found = spill.zeros((len(levels), series))
        for slab in spill.slabs(series, max(1, _MERGED_AT_ONCE * series // len(self.keys))):
            cells = np.arange(slab.start, slab.stop) // self.size
            own = slice(*self.keys.searchsorted([slab.start << BIN_BITS, slab.stop << BIN_BITS]))
            ranks = runs[cells].cumsum() - runs[cells] - (-runs[cells] * np.array(levels)[:, None] // 100)
            bins = self.keys[own][self.counts[own].cumsum().searchsorted(ranks)] & 2**BIN_BITS - 1
            low, high = ((edges << DROPPED_BITS).view(np.float64) for edges in (bins, bins + 1))
            if last_step is None:
                found[:, slab] = _to_four_digits(low)
            else:
                last = np.broadcast_to(last_step, (len(runs), 1))[cells, 0]
                found[:, slab] = np.where(high > last, last, _roundest(low, high))
        return found.reshape(len(levels), len(runs), -1)


def _are_new(bins: NDArray[np.uint32]) -> Bools:
    """Which of each row's sorted bins are the first of their value."""
    new = np.ones(bins.shape, bool)
    np.not_equal(bins[:, 1:], bins[:, :-1], out=new[:, 1:])
    return new


def _roundest(low: Floats, high: Floats) -> Floats:
    """The whole number from `low` up to `high` that ends in the most zeros, as the steps of looks tend to."""
    found = np.ceil(low)
    for power in _POWERS_OF_TEN[311:326]:
        found = np.where((rounder := np.ceil(low / power) * power) < high, rounder, found)
    return found


def _to_four_digits(values: Floats) -> Floats:
    """A bin's lower edge, raised to the round number that is likeliest to be in it."""
    places = np.clip(_POWERS_OF_TEN.searchsorted(values * (1 + 2.0**-13), "right") - 311, -290, 290)
    up, down = _POWERS_OF_TEN[310 + np.maximum(3 - places, 0)], _POWERS_OF_TEN[310 + np.maximum(places - 3, 0)]
    return np.asarray(np.rint(values * (1 + 2.0**-13) * up / down) * down / up)
