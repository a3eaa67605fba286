"""The one binary tree that runs merge along. Every block, task and chunk is a subtree, so none changes a bit.

This is plain arithmetic, so that it serves Python, NumPy, numba and traced code alike.
"""

from collections.abc import Iterator
from typing import Any

LEAF = 8
"""The runs whose values are added one after another, before they join the tree."""


def joins_at(first: int, stop: int, last: int) -> int:
    """Where the left sibling of the runs `first` to `stop` begins, of `last` in all; `first` if they have none yet."""
    size = first & -first
    return first - size * (stop >= min(first + size, last))


def subtrees(runs: range, last: int) -> Iterator[range]:
    """`runs`, of `last` in all, as the fewest whole subtrees."""
    first = runs.start
    while first < runs.stop:
        size = first & -first or 1 << runs.stop.bit_length()
        while min(first + size, last) > runs.stop:
            size //= 2
        yield range(first, min(first + size, last))
        first += size


def power_of_two_below(amount: float, least: int) -> int:
    return max(least, 1 << max(0, int(amount).bit_length() - 1))


def with_run(total: Any, squares: Any, deviation: Any) -> Any:
    return total + deviation, squares + deviation * deviation


def merged_sums(distance: Any, total: Any, squares: Any, their_total: Any, their_squares: Any, their_runs: Any) -> Any:
    """The sums of deviations and of their squares, with those of later runs whose shift is `distance` higher."""
    moved = their_total + their_runs * distance
    return total + moved, squares + (their_squares + distance * (their_total + moved))
