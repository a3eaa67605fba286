"""Tables made from arrays, and a ridge regression that is solved directly."""

import hashlib

import numpy as np

from banditgrid.core.planning.dataset import Dataset, Facts, record_type
from tests.core.support import DATASETS, STANDARD, spec

LINUCB = {"policy": "linucb"}
WEIGHTS = [[1, 0, 0.5, -0.5, 0], [0, 1, -0.5, 0, 0.5], [-0.5, 0.5, 1, 0, -1], [0.5, -1, 0, 1, 0.5]]


def linear(*agents, size=3, count=3, world=None, **keys):
    """Gaussian arms whose weights are drawn."""
    arms = [{"family": "gaussian", "mean": {"weights": STANDARD}, "std": 0.5, "count": count}]
    return spec(arms, *agents, world={"context": STANDARD | {"size": size}} | (world or {}), **keys)


def table(features, arms, rewards=None, propensities=None, **data):
    """The bandit of labelled rows, or with `rewards` of a log. Its features are taken as they are."""
    features = np.asarray(features, float).reshape(len(arms), -1)
    records = np.zeros(len(arms), record_type(features.shape[1]))
    records["features"], records["arm"] = features, arms
    records["reward"], records["propensity"] = (1 if one is None else one for one in (rewards, propensities))
    names = [f"x{index}" for index in range(features.shape[1])], [chr(97 + arm) for arm in range(max(arms) + 1)]
    DATASETS[id := hashlib.sha256(records.tobytes()).hexdigest()] = Dataset(Facts.of(*names, records), lambda: records)
    columns = {"label": "label"} if rewards is None else {"arm": "arm", "reward": "reward"}
    return {"data": {"id": id, **columns, **({} if propensities is None else {"propensity": "propensity"}), **data}}


def on(bandit, *agents, **keys):
    return spec(None, *agents, **keys) | {"bandit": bandit}


def solved(contexts, rewards, x, ridge=1.0):
    """m and w at x, from the singular values of the contexts, so that no cross product loses digits."""
    stacked = np.vstack([contexts, np.sqrt(ridge) * np.eye(len(x))])
    left, values, right = np.linalg.svd(stacked, full_matrices=False)
    whitened = right @ x / values
    return whitened @ (rewards @ left[: len(rewards)]), np.linalg.norm(whitened)


_ROWS = np.arange(999)
_FEATURES = np.c_[_ROWS % 7, _ROWS % 2]
LOG = table(_FEATURES, _ROWS % 4 % 3, _ROWS % 5 < 2, np.where(_ROWS % 4 % 3, 0.25, 0.5))
LABELLED = table(_FEATURES, _ROWS % 3)
