"""The share of optimal pulls that epsilon-greedy cannot pass, since it never stops exploring."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from banditgrid.core.spec.domains import Floats
from banditgrid.plots.cells import Cells

# The families whose mean is one of their parameters.
_MEAN = {"bernoulli": "p", "constant": "value", "gaussian": "mean", "poisson": "rate"}
_CHANGES = ("changes", "drift", "turnover", "context")


def ceilings(cells: Cells, spec: Mapping[str, Any]) -> tuple[Floats, str]:
    """Each cell's ceiling, or NaN if its agent has no fixed epsilon above 0; and a caption for them."""
    epsilon = np.zeros(len(cells))
    for number, own, place in cells.by_agent():
        agent = spec["agents"][number]
        if agent["policy"] == "epsilon_greedy" and "decay" not in agent:
            epsilon[place] = _stated(own, agent["epsilon"])
    arms = cells.manifest.arms(cells.numbers)
    best = _best_arms(cells, spec["bandit"])
    ceiling = 1 - epsilon + epsilon * (1 if best is None else best) / arms
    caption = f" Dashed: epsilon-greedy's ceiling{' with one best arm' if best is None else ''}."
    return np.where(epsilon > 0, ceiling, np.nan), caption


def _stated(cells: Cells, number: object) -> Floats:
    """A number or an axis of the spec, for each cell. Anything else is NaN."""
    grid = cells.manifest.grid
    if isinstance(number, str) and number.startswith("$") and number[1:] in grid.axes:
        return grid.column(number[1:], cells.numbers)
    return np.full(len(cells), number if isinstance(number, int | float) else np.nan)


def _best_arms(cells: Cells, bandit: Mapping[str, Any]) -> Floats | None:
    """How many arms share the best mean in each cell, if the spec states the means and they stay."""
    if "arms" not in bandit or any(name in bandit for name in _CHANGES):
        return None
    stated = []
    for entry in bandit["arms"]:
        mean = None if "chance" in entry else entry.get(_MEAN.get(entry["family"], ""))
        size = max((len(one) for one in entry.values() if isinstance(one, list)), default=1)
        stated += [(one, entry.get("count", 1)) for one in (mean if isinstance(mean, list) else [mean] * size)]
    means, counts = (np.array([_stated(cells, one) for one in numbers]) for numbers in zip(*stated, strict=True))
    if np.isnan(means).any() or (counts.sum(axis=0) != cells.manifest.arms(cells.numbers)).any():
        return None
    best = means.min(axis=0) if bandit.get("best") == "lowest" else means.max(axis=0)
    return np.asarray((counts * (means == best)).sum(axis=0))
