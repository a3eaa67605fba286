"""Tables as labelled arrays, and a game's arrays as a table."""

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from banditgrid.core.errors import QueryError

if TYPE_CHECKING:
    import xarray as xr

_PER_ARM = {"true_means": "true_mean", "payouts": "payout", "q": "q", "n": "n", "contexts": "context"}
_PER_LOOK_AND_ARM = {
    "shares": "share",
    "pulls": "pulls",
    "rewards": "reward",
    "true_means": "true_mean",
    "q": "q",
    "n": "n",
    "active": "active",
}

# Arrays cross every axis with every other. They may be this much larger than the rows, or of this size in any case.
_MOST_GROWTH = 10
_ALWAYS_ALLOWED = 10_000_000


def dataset(frame: pd.DataFrame, keys: list[str], spec: Mapping[str, Any]) -> "xr.Dataset":
    """`keys` tell a cell's rows apart. Cells that do not exist are NaN.

    An agent's values repeat along the axes that it does not use.
    """
    import xarray as xr

    axes = list(spec.get("grid") or ())
    dimensions = [["agent"], *_linked(frame, axes, spec.get("zip") or []), *([name] for name in keys)]
    places = []
    coordinates: dict[str, tuple[str, Any]] = {}
    for names in dimensions:
        groups = frame.groupby(names, sort=names[0] in axes)
        places.append(groups.ngroup().fillna(-1).to_numpy(np.int64))
        labels = groups.size().index
        coordinates |= {name: (names[0], labels.get_level_values(name).to_numpy()) for name in names}
    dims = [names[0] for names in dimensions]
    shape = [len(coordinates[name][1]) for name in dims]
    if (size := math.prod(shape)) > max(_ALWAYS_ALLOWED, _MOST_GROWTH * len(frame)):
        raise QueryError(
            f"crossing the axes would make {size:,} entries of {len(frame):,} rows; pick an agent or filter"
        )

    columns = [name for name in frame.columns if name not in coordinates and name not in axes]
    arrays = {
        name: np.full(shape, np.nan) if is_numeric_dtype(frame[name]) else np.full(shape, "", object)
        for name in columns
    }
    for rows in frame.groupby("agent").indices.values():
        used = [index for index, place in enumerate(places) if place[rows[0]] >= 0]
        at: Any = (..., *(places[index][rows] for index in used))
        for name, array in arrays.items():
            np.moveaxis(array, used, range(-len(used), 0))[at] = frame[name].to_numpy()[rows]
    # netCDF takes neither booleans nor dicts as attributes.
    attributes = frame.attrs | {"complete": int(frame.attrs["complete"]), "spec": json.dumps(spec)}
    return xr.Dataset({name: (dims, array) for name, array in arrays.items()}, coordinates, attributes)


def _linked(frame: pd.DataFrame, axes: list[str], zips: list[list[str]]) -> list[list[str]]:
    """The axes of each dimension: zipped ones share one if the same agents use them. Unused axes have none."""
    used = frame.drop_duplicates("agent")[axes].notna()
    dimensions: dict[object, list[str]] = {}
    for axis in axes:
        if used[axis].any():
            leader = next((linked[0] for linked in zips if axis in linked), axis)
            dimensions.setdefault((leader, tuple(used[axis])), []).append(axis)
    return list(dimensions.values())


def game_frame(game: Mapping[str, Any]) -> pd.DataFrame:
    """`step`, `arm` and `reward`, then a column for each arm's true mean, payout, Q and N, such as `q_0`.

    So does each feature of a context. A trial has a row for each look, with its `step` and all that goes by arm.
    """
    if "looks" in game:
        steps, names = {"step": np.asarray(game["looks"], np.int64)}, _PER_LOOK_AND_ARM
    else:
        pulls, names = np.asarray(game["pulls"], np.int64), _PER_ARM
        steps = {"step": np.arange(1, len(pulls) + 1), "arm": pulls, "reward": np.asarray(game["rewards"], float)}
    by_arm = [
        pd.DataFrame(np.asarray(game[key], float)).add_prefix(f"{name}_") for key, name in names.items() if key in game
    ]
    frame = pd.concat([pd.DataFrame(steps), *by_arm], axis="columns")
    frame.attrs = {"agent": game["agent"], "axes": game["axes"], "run": game["run"]}
    return frame
