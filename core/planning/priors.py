"""A weighted guess in whole numbers, so that equal fractions give the same quotient and tie exactly."""

from typing import NamedTuple

import numpy as np

from banditgrid.core.spec.agent import Learning
from banditgrid.core.spec.domains import Floats
from banditgrid.core.spec.family import Lookup, stacked

_MOST_DECIMALS = 8


class Prior(NamedTuple):
    """Q = (totals + scale x sum of rewards) / (weight + scale x N). Each is [cell, arm], or broadcasts to that."""

    totals: Floats
    weight: Floats
    scale: Floats


def prior_of(learning: Learning, lookup: Lookup) -> Prior:
    guesses, guess_unit = _in_whole_units(learning.guesses(lookup))
    weight, weight_unit = _in_whole_units(stacked(lookup, [learning.initial_weight]))
    return Prior(guesses * weight, weight * guess_unit, np.where(weight > 0, guess_unit * weight_unit, 1))


def _in_whole_units(values: Floats) -> tuple[Floats, Floats]:
    """Each row times the least power of ten that makes it whole, and that power; or 1, if there is none."""
    unit, scaled, pending = np.ones((len(values), 1)), values.copy(), np.arange(len(values))
    for power in (10.0**decimals for decimals in range(_MOST_DECIMALS + 1)):
        fits = (np.rint(values * power) / power == values).all(1)
        unit[pending[fits]], scaled[pending[fits]] = power, np.rint(values[fits] * power)
        values, pending = values[~fits], pending[~fits]
        if not len(pending):
            break
    return scaled, unit
