"""LinUCB from submit to success beside a plain loop, and the bare kernel on other policies, sizes and tables."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

from banditgrid.core.planning.dataset import Dataset, Facts, record_type
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import run_whole
from banditgrid.core.spec.model import validate
from benchmarks.headline import lasting
from benchmarks.measure import Report, SpecData, Timing, chosen, grow, seconds_of
from benchmarks.remote import CORES, cluster_on_every_core, serve

STEPS, ROWS = 1000, 100_000
TARGETS = {10: 8, 64: 3}  # by the number of features
_STANDARD = {"family": "gaussian", "mean": 0, "std": 1}


@numba.njit(nogil=True, fastmath=True)
def plain_linucb(weights: Any, runs: int, rng: Any) -> float:
    """The total regret, with each arm's inverse kept by Sherman and Morrison's formula."""
    (arms, size), lost = weights.shape, 0.0
    context, images = np.empty(size), np.empty((arms, size))
    means, guesses, variances = np.empty(arms), np.empty(arms), np.empty(arms)
    for _ in range(runs):
        inverses, coefficients = np.zeros((arms, size, size)), np.zeros((arms, size))
        for row in range(size):
            inverses[:, row, row] = 1
        for _ in range(STEPS):
            for row in range(size):
                context[row] = rng.standard_normal() / np.sqrt(size)
            pulled = 0
            highest = -1e300
            for arm in range(arms):
                mean, guess, variance = 0.0, 0.0, 0.0
                for row in range(size):
                    image = 0.0
                    for column in range(size):
                        image += inverses[arm, row, column] * context[column]
                    images[arm, row] = image
                    variance += image * context[row]
                    guess += coefficients[arm, row] * context[row]
                    mean += weights[arm, row] * context[row]
                means[arm], guesses[arm], variances[arm] = mean, guess, variance
                score = guess + np.sqrt(variance)
                if score > highest:
                    pulled = arm
                    highest = score
            lost += means.max() - means[pulled]
            surprise = means[pulled] + 0.5 * rng.standard_normal() - guesses[pulled]
            for row in range(size):
                gain = images[pulled, row] / (1 + variances[pulled])
                coefficients[pulled, row] += gain * surprise
                for column in range(size):
                    inverses[pulled, row, column] -= gain * images[pulled, column]
    return lost


def _linear(weights: list[Any], size: int) -> SpecData:
    arms = [{"family": "gaussian", "mean": [{"weights": own} for own in weights], "std": 0.5}]
    return {"context": _STANDARD | {"size": size, "std": size**-0.5}, "arms": arms}


def _spec(bandit: SpecData, policy: str, steps: int = STEPS) -> SpecData:
    return {"seed": 1, "steps": steps, "bandit": bandit, "agents": [{"policy": policy, "intercept": False}]}


def _table(arms: int, size: int) -> Dataset:
    rng, records = np.random.default_rng(0), np.zeros(ROWS, record_type(size))
    records["features"], records["arm"] = rng.standard_normal((ROWS, size)), rng.integers(arms, size=ROWS)
    records["reward"], records["propensity"] = rng.random(ROWS) < 0.3, 1
    return Dataset(Facts.of([*map(str, range(size))], [*map(str, range(arms))], records), lambda: records)


def _cases() -> Iterator[tuple[str, str, int, int]]:
    for policy in ("linucb", "linear_thompson", "linear_greedy", "squarecb"):
        yield "linear", policy, 10, 10
    for policy in ("linucb", "linear_greedy"):
        for arms, size in (2, 2), (2, 64), (10, 64), (10, 256), (100, 10), (100, 64):
            yield "linear", policy, arms, size
        for kind in ("labels", "log"):
            yield from ((kind, policy, arms, size) for arms, size in ((2, 10), (10, 10), (10, 64)))


def _bare(kind: str, policy: str, arms: int, size: int, seconds: float) -> tuple[float, float]:
    """The nanoseconds of a pull, as measured and as modelled."""
    columns = {"label": "y"} if kind == "labels" else {"arm": "a", "reward": "r"}
    bandit = _linear([_STANDARD] * arms, size) if kind == "linear" else {"data": {"id": "made up", **columns}}
    table, spec = _table(arms, size * (kind != "linear")), _spec(bandit, policy, 200)

    def plan(runs: int) -> Plan:
        return Plan(validate(spec | {"runs": runs}), datasets=lambda *_: table)

    def timed(runs: int) -> Timing:
        ready = plan(runs)
        return Timing(ready.pulls, seconds_of(lambda: run_whole(ready)))

    timed(1)
    runs, timing = grow(timed, 16, seconds)
    return 1e9 / timing.rate, 1e9 * plan(runs).work / timing.pulls


def main(options: Namespace) -> None:
    seconds, rng = 1 if options.quick else 15, np.random.default_rng(0)
    report = Report("LinUCB on ten arms, in ns a pull on each core", "features", "cluster", "plain", "ratio", "target")
    with cluster_on_every_core() as cluster:
        for size, target in TARGETS.items():
            if chosen(name := f"{size} features", options.only):
                weights, runs = rng.standard_normal((10, size)), 5000 // size
                plain = min(seconds_of(lambda: plain_linucb(weights, runs, rng)) for _ in range(3)) / (runs * STEPS)  # noqa: B023
                served = serve(
                    cluster, lasting(_spec(_linear(weights.tolist(), size), "linucb"), CORES * seconds * target / plain)
                )
                report.row(name, 1e9 / served.rate, 1e9 * plain, served.rate * plain, target)
    report = Report("The bare kernel, in ns a pull", "case", "kernel", "modelled")
    for case in _cases():
        if chosen(name := "{}, {}, {} arms, d = {}".format(*case), options.only):
            report.row(name, *_bare(*case, seconds / 30))
