"""The model of costs against the truth, on specs that are drawn at random. Time is the process's own CPU time."""

import multiprocessing
import os
import random
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from banditgrid.core.errors import SpecError
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import run_whole
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate
from banditgrid.core.spec.register import policies
from banditgrid.core.studies.precomputing import table_seconds
from banditgrid.worker.speed import first_guess
from benchmarks.measure import AVX2, BLOCK, Report, SpecData

_SECONDS = 0.05  # that each spec is sized to take
_REQUIRED: dict[str, Any] = {
    "epsilon": 0.1,
    "temperature": 0.2,
    "step_size": 0.1,
    "gamma": 0.1,
    "pulls": 5,
    "delta": 0.01,
    "horizon_discount": 0.9,
    "formula": "mean + sqrt(2 * log(t) / n)",
}
_CONTEXTUAL = ("linucb", "linear_thompson", "linear_greedy", "squarecb")
_OPTIONS: list[SpecData] = [
    {"restart": {"window": 40, "threshold": 15, "every": 500}},
    {"window": 50},
    {"discount": 0.99},
    {"step_size": 0.1},
    {"epsilon": 0.05},
    {"burn_in": 20},
]
_RULES: list[SpecData] = [
    {"rule": "posterior", "superiority": 0.99},
    {"rule": "posterior", "against": "control", "superiority": 0.99},
    {"rule": "z_test", "bounds": "obrien_fleming"},
    {"rule": "glr", "delta": 0.01},
]


class Case(NamedTuple):
    name: str
    spec: SpecData


def _arms(dice: random.Random, count: int) -> SpecData:
    levels = dice.choice([[round(0.3 + 0.3 * arm / count, 4) for arm in range(count)], None])
    level = levels or {"family": "uniform", "low": 0.3, "high": 0.6}
    kinds: list[SpecData] = [
        *[{"family": "bernoulli", "p": level}] * 6,
        *[{"family": "gaussian", "mean": level, "std": 1}] * 3,
        {"family": "bernoulli", "p": [f"0.5 + 0.2 * sin(t / 100 + {arm})" for arm in range(count)]},
        {"family": "beta", "a": level, "b": 2},
        {"family": "binomial", "n": dice.choice([5, 500]), "p": level},
        {"family": "constant", "value": level},
        {"family": "discrete", "values": [0, 0.2, 0.5, 1], "chance": level},
        {"family": "exponential", "rate": level},
        {"family": "gamma", "shape": 2, "scale": level},
        {"family": "lognormal", "mu": 1, "sigma": 1, "chance": level},
        {"family": "poisson", "rate": level},
        {"family": "uniform", "low": 0, "high": level},
    ]
    entry = dice.choice(kinds)
    listed = any(isinstance(value, list) and key != "values" for key, value in entry.items())
    return entry if listed else entry | {"count": count}


def _drawn(dice: random.Random) -> Case:
    def sometimes(chance: float, *options: SpecData) -> SpecData:
        return dice.choice(options) if dice.random() < chance else {}

    policy = dice.choice(sorted(policies()))
    fields = policies()[policy].model_fields
    required = {key: value for key, value in _REQUIRED.items() if key in fields and fields[key].is_required()}
    arms = [_arms(dice, count := dice.choice([2, 2, 2, 3, 4, 5, 10, 10, 20, 50, 200]))]
    agent, world, keys = sometimes(0.3, *_OPTIONS), {}, {}
    if policy in _CONTEXTUAL:
        weights = {"weights": {"family": "gaussian", "mean": 0, "std": 1}}
        arms = [{"family": "gaussian", "mean": weights, "std": 1, "count": count}]
        world = {"context": {"size": dice.choice([2, 5, 20]), "family": "gaussian", "mean": 0, "std": 1}}
    elif dice.random() < 0.35:
        agent |= sometimes(0.7, *({"stop": rule} for rule in _RULES)) | sometimes(0.3, {"floor": 0.2 / count})
        keys |= {"looks": {"points": dice.choice([3, 10, 30])}} | sometimes(0.3, {"feedback": {"delay": 50}})
    else:
        world |= sometimes(0.3, {"drift": {"std": 0.01}}, {"turnover": 0.01}, {"changes": [{"at": 50, "arms": arms}]})
        keys |= sometimes(0.2, {"feedback": {"batch": 20}}, {"feedback": {"delay": 30}})
        keys |= sometimes(0.6, {"record": {"points": 10}}, {"record": {"points": 20, "shares": True, "average": True}})
    world |= sometimes(0.1, {"best": "lowest"})
    cells = dice.choice([1, 1, 4, 40])
    spec = {
        "seed": 1,
        "steps": dice.choice([100, 300, 1000, 5000]),
        "grid": {"cell": list(range(cells))},
        "bandit": {"arms": arms, "control": "0 * $cell", **world},
        "agents": [{"policy": policy, **required, **agent}],
        **keys,
    }
    words = [value["rule"] if key == "stop" else key for key, value in (agent | world | keys).items()]
    return Case(", ".join([f"{policy} on {count} {arms[0]['family']}", *words]), spec)


def _work(plan: Plan) -> float:
    """Without a policy's tables, which are worked out before the timing, like the kernel."""
    return plan.work - float(table_seconds(plan).sum())


def cases(seed: int) -> Iterator[Case]:
    """Those that are accepted, each with the runs that the model takes to last about `_SECONDS`."""
    dice = random.Random(seed)
    while True:
        name, spec = _drawn(dice)
        try:
            block = _work(Plan(validate(spec | {"runs": BLOCK}), Limits()))
        except SpecError:
            continue
        if block < 10 * _SECONDS:
            yield Case(name, spec | {"runs": BLOCK * max(1, round(_SECONDS / block))})


def cpu_seconds(spec: SpecData) -> float:
    run_whole(Plan(validate(spec | {"runs": 1})))  # compiles
    plan, start = Plan(validate(spec)), time.process_time()
    run_whole(plan)
    return time.process_time() - start


def _ratios(specs: list[SpecData]) -> list[float]:
    return [_work(Plan(validate(spec))) / first_guess() / cpu_seconds(spec) for spec in specs]


def main(options: Namespace) -> None:
    names, specs = zip(*islice(cases(options.seed), 4 if options.quick else 100), strict=True)
    title = f"Estimate / truth for {len(specs)} random specs of seed {options.seed}, before any speed is measured"
    report, worst = Report(title, "CPU", "least", "5%", "median", "95%", "most", "within 2 times"), []
    for label, environment in ("as it is", {}), ("as one with AVX2", AVX2):
        os.environ.update(environment)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            ratios = np.array(pool.submit(_ratios, list(specs)).result())
        report.row(label, *np.percentile(ratios, [0, 5, 50, 95, 100]), f"{np.mean(abs(np.log2(ratios)) <= 1):.0%}")
        worst += [f"{names[at]}, {label}: {ratios[at]:.2g}" for at in abs(np.log(ratios)).argsort()[:-4:-1]]
    print("\nFurthest off:", *worst, sep="\n- ")
