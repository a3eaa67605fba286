"""The share of optimal pulls that epsilon-greedy cannot pass, since it never stops exploring."""

from typing import cast

import numpy as np

from banditgrid.core.policies.epsilon_greedy import EpsilonGreedy
from banditgrid.core.spec.domains import Floats
from banditgrid.core.spec.family import stacked
from banditgrid.plots.cells import Cells

# The families whose mean is one of their parameters.
_MEAN = {"bernoulli": "p", "constant": "value", "gaussian": "mean", "poisson": "rate"}


def ceilings(cells: Cells) -> tuple[Floats, str]:
    """Each cell's ceiling, or NaN if its agent has no fixed epsilon above 0; and a caption for them."""
    plan = cells.plan
    epsilon = np.zeros(len(cells))
    for agent, own, place in cells.by_agent():
        policy = plan.spec.agents[agent]
        if isinstance(policy, EpsilonGreedy) and policy.decay is None:
            epsilon[place] = plan.grid.lookup(own.numbers)(policy.epsilon)
    best = _best_arms(cells)
    ceiling = 1 - epsilon + epsilon * (1 if best is None else best) / plan.arms[cells.numbers]
    caption = f" Dashed: epsilon-greedy's ceiling{' with one best arm' if best is None else ''}."
    return np.where(epsilon > 0, ceiling, np.nan), caption


def _best_arms(cells: Cells) -> Floats | None:
    """How many arms share the highest mean in each cell, if the spec states the means and they stay."""
    lineup = cells.plan.lineup
    arms = [(template, entry.count) for entry in lineup.entries for template in entry.templates]
    stated = [template.parameters().get(_MEAN.get(template.family, "")) for template, _ in arms]
    if not lineup.still or not all(isinstance(mean, int | float | str) for mean in stated):
        return None
    lookup = cells.plan.grid.lookup(cells.numbers)
    means, counts = stacked(lookup, cast(list[float | str], stated)), stacked(lookup, (count for _, count in arms))
    return cast(Floats, (counts * (means == means.max(axis=1, keepdims=True))).sum(axis=1))
