"""Slow, plain ways to the numbers that policies are built on. They share no method with the product's."""

from functools import cache

import numpy as np
from scipy.special import rel_entr


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def bisect(holds, inside, outside, steps=45):
    """The last point on the way from `inside` to `outside` at which something holds."""
    for _ in range(steps):
        middle = (inside + outside) / 2
        good = holds(middle)
        inside, outside = np.where(good, middle, inside), np.where(good, outside, middle)
    return inside


def once_each(function, *arrays):
    """`function` of flat arrays, for each distinct combination."""
    codes = sum(np.nan_to_num(array) * np.pi**place for place, array in enumerate(arrays))
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    return function(*(np.ravel(array)[firsts] for array in arrays))[places]


def kl_bound(q, level, end):
    """The upper one if `end` is 1, and the lower if it is 0."""
    return bisect(lambda bound: kl(q, bound) <= level, q, end)


@np.errstate(all="ignore")
def optimal_shares(means):
    """[case, arm], by two nested bisections on theorem 5 of Garivier and Kaufmann (2016). Tied leaders share evenly."""
    best = means.max(1, keepdims=True)
    leads = means == best

    def parts(level):
        """Of an arm's and the leader's pulls, the arm's part that gives this evidence, and their pooled mean."""

        def short(part):
            pooled = best + part * (means - best)
            return kl(best, pooled) + part / (1 - part) * kl(means, pooled) < level

        part = bisect(short, 0 * means, 1, 30)
        return part, best + part * (means - best)

    def short(level):
        pooled = parts(level)[1]
        return np.where(leads, 0, kl(best, pooled) / kl(means, pooled)).sum(1, keepdims=True) < 1

    most = np.minimum(np.where(leads, np.inf, kl(best, means)).min(1, keepdims=True), 2)
    part, _ = parts(bisect(short, 0 * best, most, 26))
    weights = np.where(leads, 1, np.where(leads.sum(1, keepdims=True) > 1, 0, part / (1 - part)))
    return weights / weights.sum(1, keepdims=True)


def gittins_indices(discount, a, b):
    """By calibration: the sure reward at which one would as soon pull the arm once more as retire."""
    depth = round(9 / (1 - discount))

    def indices(a, b):
        def pulls(sure):
            worth = 0 * np.arange(depth + 1)[:, None]  # of going on, beyond retiring
            for made in reversed(range(depth)):
                chance, worth = (a + np.arange(made + 1)[:, None]) / (a + b + made), np.maximum(worth, 0)
                worth = chance - sure + discount * (chance * worth[1:] + (1 - chance) * worth[:-1])
            return worth[0] > 0

        return bisect(pulls, a / (a + b), 1, 24)

    return once_each(indices, np.asarray(a, float), np.asarray(b, float))


def values_of_pulls(left, first_a, second_a, first_b, second_b):
    """[case, arm]: the expected wins of pulling an arm now and playing best in the other steps that are `left`."""
    states = zip(left.tolist(), zip(first_a, first_b, strict=True), zip(second_a, second_b, strict=True), strict=True)
    return np.array([[_pulling(steps, one, other), _pulling(steps, other, one)] for steps, one, other in states])


@cache
def _pulling(left, own, other):
    if not left:
        return 0
    a, b = own
    won, lost = (
        max(_pulling(left - 1, arm, other), _pulling(left - 1, other, arm)) for arm in ((a + 1, b), (a, b + 1))
    )
    return (a * (1 + won) + b * lost) / (a + b)
