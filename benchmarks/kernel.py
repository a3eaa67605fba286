"""The headline workloads on the bare kernel and one core: the quick measure to tune by."""

from argparse import Namespace
from typing import NamedTuple

from benchmarks import baseline
from benchmarks.measure import Report, SpecData, chosen, example, sustained_rate

SECONDS = 2


class Workload(NamedTuple):
    name: str
    spec: SpecData
    plain: list[baseline.Games]
    target: float  # as a multiple of the plain loop's rate, with AVX-512
    avx2_target: float

    def sample_rate(self, seconds: float) -> float:
        """On one core. A pair grid is cut down to 108 cells, which keep the whole study's 20 recorded steps."""
        spec = self.spec
        if "grid" in spec:
            spec = spec | {"grid": spec["grid"] | {"left": [0.2, 0.7], "guess": [0.5]}, "record": {"points": 20}}
        return sustained_rate(spec, seconds)


def _one_cell(arms: list[SpecData], **agent: object) -> SpecData:
    return {"seed": 1, "steps": 1000, "bandit": {"arms": arms}, "agents": [agent]}


_TESTBED = example("testbed")["bandit"]["arms"]
_TEN_COINS = [{"family": "bernoulli", "p": [(5 + 10 * arm) / 100 for arm in range(10)]}]
_ONE_PAIR = _one_cell([{"family": "bernoulli", "p": [0.4, 0.5]}], policy="greedy", initial=0.5, initial_weight=1)
WORKLOADS = [
    Workload("pair grid, greedy", example("pairs-greedy"), baseline.PAIRS_GREEDY, 36, 22),
    Workload("pair grid, epsilon 0.1", example("pairs-epsilon-0.1"), baseline.PAIRS_EPSILON, 45, 27),
    Workload("one pair, greedy", _ONE_PAIR | {"steps": 200, "record": {"points": 20}}, baseline.PAIRS_GREEDY, 22, 13),
    Workload(
        "testbed, epsilon 0.1",
        _one_cell(_TESTBED, policy="epsilon_greedy", epsilon=0.1),
        baseline.TESTBED_EPSILON,
        14,
        7,
    ),
    Workload("testbed, UCB", _one_cell(_TESTBED, policy="ucb", c=2), baseline.TESTBED_UCB, 25, 13),
    Workload("Thompson, ten Bernoulli arms", _one_cell(_TEN_COINS, policy="thompson"), baseline.THOMPSON, 25, 13),
]


def main(options: Namespace) -> None:
    report = Report("The bare kernel, in million pulls a second on one core", "work", "kernel", "baseline", "ratio")
    for workload in WORKLOADS:
        if chosen(workload.name, options.only):
            rate, plain = workload.sample_rate(0.1 if options.quick else SECONDS), baseline.rate(workload.plain)
            report.row(workload.name, rate / 1e6, plain / 1e6, rate / plain)
