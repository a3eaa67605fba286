"""From an outcome's accumulator to its columns."""

from typing import cast

import numpy as np

from banditgrid.core.errors import SimulationError
from banditgrid.core.results import spill
from banditgrid.core.results.accumulators import Sums
from banditgrid.core.results.intervals import Z, have_varied
from banditgrid.core.results.outcomes import PERCENTILES, STEP, Outcome
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.sketch import Sketch
from banditgrid.core.spec.domains import Bools, Floats, Ints


@np.errstate(all="ignore")  # too few runs give NaN, which is null
def estimates(outcome: Outcome, partial: Partial, steps: Ints) -> list[Floats]:
    """Each of the outcome's columns, as [cell, series]. `steps` are the cells' rows of `Recorded.steps`."""
    last = steps[..., -1:].astype(np.float64)
    found, runs = partial.accumulators[outcome.name], partial.runs[:, None].astype(np.float64)
    if isinstance(found, Sketch):
        return list(found.percentiles(partial.runs, PERCENTILES, last if outcome.whole else None))
    counted = _counted(outcome, partial)
    length = steps if outcome.scope == STEP else last
    if isinstance(found, Sums) and outcome.recent:
        growth = np.diff(found.total.reshape(len(runs), steps.shape[-1], -1), axis=1, prepend=0)
        shares = growth / (counted * np.diff(steps, prepend=0))[..., None]
        return [shares.clip(0, 1).reshape(found.total.shape)]  # an exact answer's rounding may pass either end
    if isinstance(found, Sums):
        mean = found.total / (counted * length if outcome.per_step else counted)
        return [mean] if outcome.reducer == "sum" else [mean, np.sqrt(mean * (1 - mean) / (counted - 1))]

    def of_moments(shift: Floats, total: Floats, squares: Floats, counted: Floats, length: Floats) -> list[Floats]:
        if not np.isfinite(shift + squares).all():
            raise SimulationError("the rewards grew past the largest number that can be computed")
        if outcome.among:  # the other runs gave 0, so about a shift of 0 they add nothing
            shift, total, squares = 0 * shift, total + runs * shift, squares + shift * (2 * total + runs * shift)
        mean = np.where((total == 0) & (counted > 0), shift, (counted * shift + total) / counted)
        error = np.sqrt(np.maximum(squares - total * (total / counted), 0) * (1 / (counted * (counted - 1))))
        error[np.broadcast_to(counted < 2, error.shape)] = np.nan
        return [mean / length, error / length] if outcome.per_step else [mean, error]

    return list(spill.by_slabs(of_moments, *found, counted, length if outcome.per_step else last))


def at_last_step(values: Floats, steps: Ints) -> Floats:
    """[cell, 1], from a value for each recorded step or for the whole run."""
    if values.shape[1] == 1:
        return values
    return np.take_along_axis(values, np.atleast_2d(steps.argmax(-1, keepdims=True)), axis=1)


def _counted(outcome: Outcome, partial: Partial) -> Floats:
    """The runs that an outcome rests on."""
    if outcome.among:
        return cast(Sums, partial.accumulators[outcome.among]).total
    return partial.runs[:, None].astype(np.float64)


def is_precise(outcome: Outcome, partial: Partial, steps: Ints, se: float) -> Bools:
    """Whether each cell's error at the last step is at most `se`, and can be believed."""
    mean, error = (at_last_step(values, steps)[:, 0] for values in estimates(outcome, partial, steps))
    runs = at_last_step(_counted(outcome, partial), steps)[:, 0]
    if outcome.is_share:
        with np.errstate(all="ignore"):
            variance = error * error * (runs - 1)  # mean (1 - mean), or less if each run gives an average
            wilson = np.sqrt(variance / runs + Z * Z / (4 * runs * runs)) / (1 + Z * Z / runs)
        return np.asarray(np.maximum(error, wilson) <= se)
    return have_varied(mean, error, runs) & (error <= se)
