"""A whole trial's time on one core, from submit to success through a cluster, in pulls of the baseline's Thompson."""

from argparse import Namespace
from typing import NamedTuple

from banditgrid.core.spec.limits import Limits
from benchmarks import baseline
from benchmarks.measure import AVX2, BLOCK, Report, SpecData, chosen, sustained_rate
from benchmarks.remote import CORES, cluster_on_every_core, serve


class Design(NamedTuple):
    name: str
    spec: SpecData
    target: float | str


def _coins(chances: list[float], looks: int, every: int, **keys: object) -> SpecData:
    bandit, agent = {"arms": [{"family": "bernoulli", "p": chances}]}, {"policy": "thompson", **keys}
    return {"seed": 1, "steps": looks * every, "looks": {"every": every}, "bandit": bandit, "agents": [agent]}


_THRESHOLDS = {"rule": "posterior", "superiority": 0.95, "inferiority": 0.05}
_SHOP = [0.02, 0.021, 0.022, 0.024]

DESIGNS = [
    Design("three arms, six looks of 150", _coins([0.25] * 3, 6, 150, floor=0.15, stop=_THRESHOLDS), 7),
    Design("a shop, 28 looks of 50,000", _coins(_SHOP, 28, 50_000, floor=0.05), 50),
    Design("a shop, 28 looks of 5,000,000", _coins(_SHOP, 28, 5_000_000, floor=0.05), ""),
]


def main(options: Namespace) -> None:
    seconds = 1 if options.quick else 10
    sized = []
    for design in DESIGNS:
        if chosen(design.name, options.only):
            runs = sustained_rate(design.spec, seconds / 20) / design.spec["steps"] * CORES * seconds
            runs = min(runs, Limits().pulls / design.spec["steps"])
            sized.append(design._replace(spec=design.spec | {"runs": BLOCK * max(1, int(runs / BLOCK))}))
    for title, variables in ("Trials", {}), ("The same with workers held to AVX2", AVX2):
        report = Report(title, "design", "µs a run", "baseline pulls", "target", "seconds", "estimate / truth")
        with cluster_on_every_core(**variables) as cluster:
            for name, spec, target in sized:
                served = serve(cluster, spec)
                run = spec["steps"] / served.rate
                report.row(
                    name, 1e6 * run, run * baseline.rate(baseline.THOMPSON), target, served.seconds, served.estimate
                )
