"""The one rule for 95% intervals. It needs only a mean, its standard error and the runs, so it serves any stored row.

Student's interval misses when a few runs carry the mean: a sample that holds too few of them has both a low mean and
a low variance. Wilson (1927) mends that for shares, by taking the variance at the interval's end and not at its middle.
Here that is done for any outcome. If the true mean lies d beyond the sample's, because of runs that jump J beyond it,
the variance is higher by about d J. So each side reaches the d that solves

    d² = t² se² + d J z² / (runs + z²)

which is Student's interval for J = 0, and Wilson's for a share of 0.
"""

from typing import NamedTuple

import numpy as np

from banditgrid.core.spec.domains import Amount, Bools, Floats

Z = 1.959963984540054
# Student's t at 97.5%: for 1 to 5 degrees of freedom, and then Fisher's expansion in their inverse.
_FEW_DEGREES = np.array([np.nan, 12.7062047362, 4.3026527297, 3.1824463053, 2.7764451052, 2.5705818356])
_EXPANSION = (1.5895340534, 2.5558496795, 2.8224986157, 2.3722712303, Z)
_SKEW = 3  # that is allowed for unseen; regret commonly has 2 to 3


class RunRange(NamedTuple):
    """The values that one run can give. It may be a mean over so many `pulls`, each of which can reach the ends."""

    low: float = -np.inf
    high: float = np.inf
    pulls: Amount = np.inf
    skewed: bool = True

    @property
    def of_differences(self) -> "RunRange":
        return self._replace(low=self.low - self.high, high=self.high - self.low)


@np.errstate(all="ignore")
def interval(mean: Floats, se: Floats, runs: Amount, within: RunRange) -> tuple[Floats, Floats]:
    """Both ends are NaN if the runs are too few: there is only one, or all agree and nothing bounds the others."""
    deviation = np.where(have_varied(mean, se, runs), se * np.sqrt(runs), 0)
    student = student_t(np.asarray(runs) - 1) * se

    def reach(beyond: Floats, behind: Floats, past_zero: Floats) -> Floats:
        """To the side where the range goes on for `beyond`."""
        # A spread that is large beside the distance from the range's other end can only come from a long tail.
        # So it may be with the distance from 0, where most runs sit if a reward or a difference is rare.
        from_end = 3 * deviation**2 / behind
        from_zero = np.where(past_zero >= 0, deviation * np.minimum(2 * deviation / abs(mean), np.sqrt(runs)), 0)
        one_pull = np.where(np.isfinite(beyond), beyond / within.pulls, 0)
        likely = np.maximum.reduce([from_end, from_zero, one_pull, _SKEW * within.skewed * deviation])
        jump = np.where(deviation > 0, np.minimum(likely, beyond - deviation**2 / beyond), beyond)
        half = np.fmax(jump, 0) * Z * Z / (runs + Z * Z) / 2
        return np.asarray(half + np.hypot(half, student))

    least, most = np.minimum(within.low, mean), np.maximum(within.high, mean)  # rounding can pass an end
    above, below = most - mean, mean - least
    low, high = mean - reach(below, above, -mean), mean + reach(above, below, mean)
    unknown = np.where(np.isfinite(low + high), 0, np.nan)
    return np.maximum(low, least) + unknown, np.minimum(high, most) + unknown


def have_varied(mean: Amount, se: Amount, runs: Amount) -> Bools:
    """By more than rounding."""
    return np.asarray(se * np.sqrt(runs) > 1e-12 * np.abs(mean))


def student_t(degrees: Floats) -> Floats:
    """How many standard errors a 95% interval reaches to either side."""
    few = (degrees >= 0) & (degrees < len(_FEW_DEGREES))
    return np.where(few, _FEW_DEGREES[np.where(few, degrees, 0).astype(int)], np.polyval(_EXPANSION, 1 / degrees))
