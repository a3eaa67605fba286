"""What tracing and compiling cost: for listed agents, for a shape that comes again, and for deeply drawn parameters."""

import os
from argparse import Namespace
from tempfile import TemporaryDirectory

from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import run_whole
from banditgrid.core.spec.model import validate
from benchmarks.measure import Report, SpecData, seconds_of


def _seconds(spec: SpecData) -> float:
    return seconds_of(lambda: run_whole(Plan(validate(spec))))


def _small(arms: list[SpecData], agent: SpecData, steps: int = 10, **world: object) -> SpecData:
    return {"seed": 1, "runs": 16, "steps": steps, "bandit": {"arms": arms, **world}, "agents": [agent]}


def _coins(*chances: object) -> list[SpecData]:
    return [{"family": "bernoulli", "p": list(chances)}]


def _listed(runs: int) -> None:
    values = [number / 200 for number in range(1, 102)]
    agent = {"policy": "epsilon_greedy", "epsilon": "$epsilon"}
    pairs = _small(_coins(0.5, "$p"), agent, 100) | {"runs": runs, "grid": {"p": {"min": 0.01, "max": 1, "count": 100}}}
    swept = pairs | {"grid": {"epsilon": values, **pairs["grid"]}}
    listed = pairs | {"agents": [agent | {"name": str(value), "epsilon": value} for value in values]}
    first = agent | {"name": "0.005", "epsilon": 0.005}
    compare = {"compare": {"baseline": "0.005"}}
    report = Report("101 agents on 100 pairs, in seconds on one core", "case", "listed", "one with an axis", "ratio")
    for name, specs in {
        "alone": (listed, swept),
        "compared": (listed | compare, swept | compare | {"agents": [first, agent]}),
    }.items():
        for spec in specs:
            _seconds(spec | {"runs": 1})
        apart, together = map(_seconds, specs)
        report.row(name, apart, together, apart / together)


def _tree(depth: int) -> SpecData | float:
    return {"family": "beta", "a": _tree(depth - 1), "b": _tree(depth - 1)} if depth else 2


def _chain(depth: int) -> SpecData | float:
    return {"family": "gamma", "shape": _chain(depth - 1), "scale": 1} if depth else 2


def _shapes(part: float, steps: int) -> dict[str, SpecData]:
    greedy, stop = {"policy": "epsilon_greedy", "epsilon": part}, {"rule": "posterior", "superiority": part}
    chains, trees = [{"family": "poisson", "rate": _chain(depth)} for depth in range(1, 7)], [_tree(5)]
    return {
        "epsilon-greedy on two coins": _small(_coins(0.5, part), greedy, steps),
        "a Thompson trial": _small(_coins(0.5, part), {"policy": "thompson", "stop": stop}, steps)
        | {"looks": {"points": 5}},
        "Poisson rates from gammas, six deep": _small(chains, greedy, steps),
        "31 betas in a tree, with a change and turnover": _small(
            trees, greedy, steps, turnover=part, changes=[{"at": 5, "arms": trees}]
        ),
    }


def main(options: Namespace) -> None:
    with TemporaryDirectory() as folder:
        _seconds(_small(_coins(0.5), {"policy": "uniform"}))  # numba's own functions come from the usual cache
        os.environ["BANDITGRID_CACHE"] = folder
        title = "A tiny experiment from its spec to its tables, in milliseconds"
        report = Report(title, "shape", "first", "estimated", "again, with other numbers")
        for (name, first), again in zip(_shapes(0.9, 10).items(), _shapes(0.8, 20).values(), strict=True):
            estimate = sum(Plan(validate(first)).study.kernels().values())
            report.row(name, 1e3 * _seconds(first), 1e3 * estimate, 1e3 * _seconds(again))
        _listed(16 if options.quick else 1000)
