"""A user's table, encoded for a spec's `data`. Planning needs only its facts, and playing its rows."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.errors import SpecError
from banditgrid.core.spec.data import Data
from banditgrid.core.spec.limits import Limits

Records: TypeAlias = NDArray[np.void]
"""A contiguous array of `record_type`, in the file's order."""


def record_type(features: int) -> np.dtype[Any]:
    """A labelled row has its label as `arm`, and 1 as `reward`. Where there is no `propensity`, it is 1."""
    fields = [("reward", "<f8"), ("propensity", "<f8"), ("arm", "<u4"), ("features", "<f4", (features,))]
    return np.dtype(fields, align=True)


class Facts(NamedTuple):
    """Plain JSON values."""

    features: list[str]
    arms: list[str]
    """Their names, in sorted order."""
    counts: list[int]
    """Each arm's rows."""
    kept: list[float]
    """How many of those a replay keeps, on average."""
    lowest_propensity: float
    lowest_reward: float
    highest_reward: float
    binary: bool
    """Every reward is 0 or 1."""
    largest_feature: float

    @classmethod
    def of(cls, features: list[str], arms: list[str], records: Records) -> "Facts":
        """There must be at least one record."""
        rewards, propensities, values = records["reward"], records["propensity"], records["features"]
        lowest = float(propensities.min())
        return cls(
            features,
            arms,
            np.bincount(records["arm"], minlength=len(arms)).tolist(),
            np.bincount(records["arm"], lowest / propensities, len(arms)).tolist(),
            lowest,
            float(rewards.min()),
            float(rewards.max()),
            bool(((rewards == 0) | (rewards == 1)).all()),
            float(max(values.max(initial=0), -values.min(initial=0))),
        )

    @property
    def rows(self) -> int:
        return sum(self.counts)


class Dataset(NamedTuple):
    facts: Facts
    records: Callable[[], Records]
    """Called whenever runs are played, on any thread. It should keep what it fetches."""


Datasets: TypeAlias = Callable[[Data, Limits], Dataset]
"""Finds a dataset by its id, and encodes it. Raises SpecError, at a place under /bandit/data."""


def no_datasets(data: Data, limits: Limits) -> Dataset:
    raise SpecError.at(("bandit", "data"), "no dataset is stored here")
