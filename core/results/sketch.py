"""Percentiles of regret from counts in bins 1/4,096 of a power of two wide. Counts add, so sketches merge exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from banditgrid.core.spec.domains import Floats, Ints

_DROPPED_BITS = 40
_BIN_BITS = 64 - _DROPPED_BITS
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-310, 309)])


class Sketch(NamedTuple):
    """The occupied bins of several cells. A key is the cell's place and then the bin, and the keys rise."""

    keys: Ints
    counts: Ints

    @classmethod
    def of(cls, values: Floats) -> "Sketch":
        """Of values from 0 up, [cell, run]."""
        bins = np.empty(values.shape, np.uint32)
        np.right_shift(values.view(np.uint64), _DROPPED_BITS, out=bins, casting="unsafe")
        bins.sort(axis=1)
        new = np.empty(bins.shape, bool)
        new[:, 0] = True
        np.not_equal(bins[:, 1:], bins[:, :-1], out=new[:, 1:])
        firsts = np.flatnonzero(new)
        return cls((firsts // len(bins[0]) << _BIN_BITS) + bins.ravel()[firsts], np.diff(firsts, append=bins.size))

    @classmethod
    def merged(cls, sketches: Sequence["Sketch"]) -> "Sketch":
        keys, counts = (np.concatenate(part) for part in zip(*sketches, strict=True))
        order = keys.argsort(kind="stable")
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        return cls(keys[firsts], np.add.reduceat(counts[order], firsts))

    def moved(self, places: Ints) -> "Sketch":
        """With cell i at `places[i]`."""
        return Sketch((places[self.keys >> _BIN_BITS] << _BIN_BITS) + (self.keys & 2**_BIN_BITS - 1), self.counts)

    def percentiles(self, runs: Ints, levels: Sequence[int]) -> Floats:
        """[level, cell]: the least value that this share of a cell's runs do not pass, within 0.1%."""
        ranks = runs.cumsum() - runs - (-runs * np.array(levels)[:, None] // 100)
        bins = self.keys[self.counts.cumsum().searchsorted(ranks)] & 2**_BIN_BITS - 1
        return _to_four_digits((bins << _DROPPED_BITS).view(np.float64))


def _to_four_digits(values: Floats) -> Floats:
    """A bin's lower edge, raised to the round number that is likeliest to be in it."""
    places = np.clip(_POWERS_OF_TEN.searchsorted(values * (1 + 2.0**-13), "right") - 311, -290, 290)
    up, down = _POWERS_OF_TEN[310 + np.maximum(3 - places, 0)], _POWERS_OF_TEN[310 + np.maximum(places - 3, 0)]
    return np.asarray(np.rint(values * (1 + 2.0**-13) * up / down) * down / up)
