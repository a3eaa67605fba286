"""Lines that theory draws: epsilon-greedy's ceiling, and Lai and Robbins's bound on regret."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.spec.bandit import Bandit
from banditgrid.core.spec.domains import Floats
from banditgrid.core.spec.formulas.arithmetic import evaluated
from banditgrid.core.spec.formulas.formula import parse_arithmetic
from banditgrid.core.spec.formulas.functions import ON_ARRAYS
from banditgrid.plots.cells import Cells
from banditgrid.plots.combined import by_experiment
from banditgrid.store.reading.results import Results

_CHANGES = ("changes", "drift", "turnover", "context")


def _x_log_ratio(x: Floats, y: Floats) -> Floats:
    """x ln(x / y). A mean that cannot be, below 0, is infinitely far away."""
    return np.where(y < 0, np.inf, np.where(x > 0, x * np.log(x / y), 0))


def _coins(p: Floats, q: Floats) -> Floats:
    return _x_log_ratio(p, q) + _x_log_ratio(1 - p, 1 - q)


def _waits(mean: Floats, other: Floats) -> Floats:
    return np.where(other > 0, mean / other - 1 - np.log(mean / other), np.inf)


class _Law(NamedTuple):
    """Of a family's parameters, by their names."""

    mean: Callable[..., Floats]
    divergence: Callable[..., Floats]
    """From the arm to one of its family with the mean `to`. Any second parameter is known, and stays."""


_LAWS = {
    "bernoulli": _Law(lambda p: p, lambda to, p: _coins(p, to)),
    "binomial": _Law(lambda n, p: n * p, lambda to, n, p: np.where(n > 0, n * _coins(p, to / n), np.inf)),
    "constant": _Law(lambda value: value, lambda to, value: np.full_like(to, np.inf)),
    "exponential": _Law(lambda rate: 1 / rate, lambda to, rate: _waits(1 / rate, to)),
    "gamma": _Law(lambda shape, scale: shape * scale, lambda to, shape, scale: shape * _waits(shape * scale, to)),
    "gaussian": _Law(lambda mean, std: mean, lambda to, mean, std: (to - mean) ** 2 / (2 * std**2)),
    "poisson": _Law(lambda rate: rate, lambda to, rate: _x_log_ratio(rate, to) + to - rate),
}
LAI_ROBBINS_NEEDS = (
    f"arms that stay as they are, with stated parameters and no `chance`, of the families {', '.join(_LAWS)}"
)


class _Arms(NamedTuple):
    """As [template, cell]."""

    counts: Floats
    gaps: Floats
    divergences: Floats


def ceilings(results: Results, cells: Cells) -> tuple[Floats, str]:
    """The share of optimal pulls that each cell cannot pass, or NaN without a fixed epsilon above 0; and a caption."""
    epsilon, best, assumed = np.zeros(len(cells)), np.ones(len(cells)), False
    for part, places, numbers in by_experiment(results, cells.numbers):
        spec, among = part.experiment.spec, Cells(part.manifest, numbers)
        for number, own, place in among.by_agent():
            agent = spec["agents"][number]
            if agent["policy"] == "epsilon_greedy" and "decay" not in agent:
                epsilon[places[place]] = _stated(own, agent["epsilon"])
        if arms := _stated_arms(among, spec["bandit"]):
            best[places] = (arms.counts * (arms.gaps == 0)).sum(axis=0)
        assumed |= arms is None
    ceiling = 1 - epsilon + epsilon * best / cells.manifest.arms(cells.numbers)
    return np.where(epsilon > 0, ceiling, np.nan), f" Dashed: epsilon-greedy's ceiling{' with one best arm' * assumed}."


@np.errstate(all="ignore")
def lai_robbins(results: Results, cells: Cells) -> Floats:
    """For each cell, the sum over the worse arms of gap / divergence; NaN where the spec does not tell.

    Regret / ln t tends to no less, for a policy that does well on all such bandits (Lai and Robbins, 1985).
    """
    slopes = np.full(len(cells), np.nan)
    for part, places, numbers in by_experiment(results, cells.numbers):
        if arms := _stated_arms(Cells(part.manifest, numbers), part.experiment.spec["bandit"]):
            slopes[places] = np.where(arms.gaps > 0, arms.counts * arms.gaps / arms.divergences, 0).sum(axis=0)
    return slopes


def highest_gaps(cells: Cells, bandit: Mapping[str, Any]) -> Floats | None:
    """How far each cell's worst arm is from its best, if the spec tells."""
    arms = _stated_arms(cells, bandit)
    return arms and np.where(arms.counts > 0, arms.gaps, 0).max(axis=0)


def _stated(cells: Cells, number: object) -> Floats:
    """A number of the spec, for each cell. One that is drawn, or that depends on t, is NaN."""
    named = {"steps": cells.last_steps, "arms": cells.manifest.arms(cells.numbers), "t": np.nan}

    def value_of(name: float | str) -> Floats:
        is_axis = isinstance(name, str) and name.startswith("$")
        return np.asarray(cells.column(str(name)[1:]) if is_axis else named.get(str(name), name), np.float64)

    if isinstance(number, str):
        return np.broadcast_to(evaluated(parse_arithmetic(number), value_of, ON_ARRAYS), len(cells))
    return np.full(len(cells), number if isinstance(number, int | float) else np.nan)


@np.errstate(all="ignore")
def _stated_arms(cells: Cells, bandit: Mapping[str, Any]) -> _Arms | None:
    """If the spec states them and they stay."""
    entries = bandit.get("arms", [])
    if not entries or any(name in bandit for name in _CHANGES):
        return None
    if any(entry["family"] not in _LAWS or "chance" in entry for entry in entries):
        return None
    stated = [
        (_LAWS[one.family], {name: _stated(cells, number) for name, number in one.parameters().items()}, entry.count)
        for entry in Lineup(Bandit.model_validate(bandit)).entries
        for one in entry.templates
    ]
    means = np.array([law.mean(**parameters) for law, parameters, _ in stated])
    if np.isnan(means).any():
        return None
    best = means.min(axis=0) if bandit.get("best") == "lowest" else means.max(axis=0)
    gaps = np.where(np.isclose(means, best, rtol=1e-12, atol=0), 0, np.abs(means - best))
    divergences = [np.broadcast_to(law.divergence(best, **parameters), len(cells)) for law, parameters, _ in stated]
    return _Arms(np.array([_stated(cells, count) for _, _, count in stated]), gaps, np.array(divergences))
