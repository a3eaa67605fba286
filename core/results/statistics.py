"""From merged runs to the rows of the result tables, and whether a cell is precise enough."""

import numpy as np

from banditgrid.core.errors import SimulationError
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.tables import METRICS, PERCENTILES, Rows
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Bools, Floats, Ints
from banditgrid.core.spec.model import Precision

_Z = 1.959963984540054
# Student's t at 97.5%: for 1 to 5 degrees of freedom, and then Fisher's expansion in their inverse.
_FEW_DEGREES = np.array([np.nan, 12.7062047362, 4.3026527297, 3.1824463053, 2.7764451052, 2.5705818356])
_EXPANSION = (1.5895340534, 2.5558496795, 2.8224986157, 2.3722712303, _Z)


def mean_and_error(plan: Plan, moments: Floats, runs: Ints, steps: Ints) -> tuple[Floats, Floats]:
    """Both as [metric, cell, point]."""
    from banditgrid.core.results.moments import estimate  # a process that only plans is spared numba

    mean, error = np.empty((2, len(METRICS), len(runs), len(steps)))
    if not estimate(moments, runs, steps, METRICS.index("average_reward"), mean, error):
        raise SimulationError("the rewards grew past the largest number that can be computed")
    return mean, np.zeros_like(mean) if plan.exact else error


def is_precise(plan: Plan, precision: Precision, partial: Partial) -> Bools:
    last = partial.moments[:, :, -len(METRICS) :]
    estimates = mean_and_error(plan, last, partial.runs, plan.steps[-1:])
    mean, error = (values[METRICS.index(precision.metric), :, 0] for values in estimates)
    runs = partial.runs.astype(np.float64)
    if precision.metric == "optimal":
        wilson = np.sqrt(mean * (1 - mean) / runs + _Z * _Z / (4 * runs * runs)) / (1 + _Z * _Z / runs)
        return np.asarray(np.maximum(error, wilson) <= precision.se)
    varied = error * np.sqrt(runs) > 1e-12 * abs(mean)  # by more than rounding
    return np.asarray(varied & (error <= precision.se))


def tabulate(plan: Plan, cells: Ints, partial: Partial) -> dict[str, Rows]:
    """`cells` are the partial's, in its order."""
    order, tables = cells.argsort(), plan.tables
    place: Ints | slice = slice(None) if (np.diff(cells) > 0).all() else order
    cells, runs = cells[place], partial.runs[place]
    mean, error = mean_and_error(plan, partial.moments[place], runs, plan.steps)
    curves = {"runs": np.full((1, 1), np.nan) if plan.exact else runs[:, None]}
    for index, metric in enumerate(METRICS):
        curves |= {metric: mean[index], f"{metric}_se": error[index]}

    summary = {name: values[:, -1:] for name, values in curves.items()}
    if not plan.exact:
        share = (partial.identified[place] / runs)[:, None]
        with np.errstate(invalid="ignore"):
            summary |= {"identified": share, "identified_se": np.sqrt(share * (1 - share) / (runs[:, None] - 1))}
        for level, values in zip(PERCENTILES, partial.sketch.percentiles(partial.runs, PERCENTILES), strict=True):
            summary[f"regret_p{level}"] = values[place, None]

    shares = partial.pulls[place] / (runs[:, None] * float(plan.spec.steps))
    found = {
        "summary": tables["summary"].rows(cells, summary),
        "curves": tables["curves"].rows(cells, curves),
        "arms": tables["arms"].rows(cells, {"share": shares}, np.arange(shares.shape[1]) < plan.arms[cells, None]),
    }
    if plan.spec.compare:
        others = plan.baselines[cells] != cells
        found["comparison"] = _comparison(plan, cells[others], partial.differences[place][others], runs[others])
    return found


def _comparison(plan: Plan, cells: Ints, moments: Floats, runs: Ints) -> Rows:
    difference, error = (values[..., 0].T for values in mean_and_error(plan, moments, runs, plan.steps[-1:]))
    reach = error if plan.exact else error * student_t(runs - 1)[:, None]
    values = {"difference": difference, "se": error, "low": difference - reach, "high": difference + reach}
    return plan.tables["comparison"].rows(cells, values)


def student_t(degrees: Ints) -> Floats:
    """How many standard errors a 95% interval reaches to either side."""
    few = degrees < len(_FEW_DEGREES)
    return np.where(few, _FEW_DEGREES[degrees * few], np.polyval(_EXPANSION, 1 / np.maximum(degrees, 1)))
