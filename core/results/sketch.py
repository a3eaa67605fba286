"""Percentiles from counts in bins 1/4,096 of a power of two wide. Counts add, so sketches merge exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from banditgrid.core.results import spill
from banditgrid.core.spec.domains import Amount, Floats, Ints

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
        (cells, size, runs), keys, counts = values.shape, [], []
        bins = np.empty((cells * size, runs), np.uint32)
        np.right_shift(values.view(np.uint64), DROPPED_BITS, out=bins.reshape(values.shape), casting="unsafe")
        bins.sort()
        for slab in spill.slabs(len(bins), max(1, _SKETCHED_AT_ONCE // runs)):
            new = np.ones(bins[slab].shape, bool)
            np.not_equal(bins[slab, 1:], bins[slab, :-1], out=new[:, 1:])
            firsts = np.flatnonzero(new)
            keys.append((slab.start + firsts // runs << BIN_BITS) + bins[slab].ravel()[firsts])
            counts.append(np.diff(firsts, append=new.size))
        return cls(np.array(size), np.concatenate(keys), np.concatenate(counts))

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
        runs = runs.repeat(self.size)
        ranks = runs.cumsum() - runs - (-runs * np.array(levels)[:, None] // 100)
        bins = self.keys[self.counts.cumsum().searchsorted(ranks)] & 2**BIN_BITS - 1
        bins = bins.reshape(len(levels), -1, int(self.size))
        low, high = ((edges << DROPPED_BITS).view(np.float64) for edges in (bins, bins + 1))
        return (
            _to_four_digits(low) if last_step is None else np.where(high > last_step, last_step, _roundest(low, high))
        )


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
