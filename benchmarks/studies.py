"""The three pair studies at full size through a cluster, with their answers checked and each process's peak memory."""

from argparse import Namespace

import pandas as pd

from benchmarks.measure import BLOCK, Report, chosen, example
from benchmarks.remote import cluster_on_every_core, serve, summary
from tests.core.support import GREEDY_PAIR_MEANS, SIGMAS, assert_near

CEILINGS = {"pairs-greedy": 1, "pairs-epsilon-0.1": 0.95, "pairs-epsilon-0.01": 0.995}


def check(name: str, cells: pd.DataFrame) -> None:
    assert len(cells) == 48_510
    if name == "pairs-greedy":
        assert_near(cells.groupby("guess")[["optimal", "optimal_se"]].mean(), "optimal", GREEDY_PAIR_MEANS, slack=5e-5)
    ceiling = CEILINGS[name]
    highest, allowance = cells.optimal.max(), SIGMAS * (ceiling * (1 - ceiling) / cells.runs[0]) ** 0.5
    assert abs(highest - ceiling) <= allowance, f"the best cell of {name} has {highest}, not {ceiling}"


def main(options: Namespace) -> None:
    report = Report(
        "The pair studies through a cluster, with peak memory in MB (target: under 1,000)",
        *("study", "runs", "seconds", "M pulls/s/core", "estimate / truth", "API", "worker", "Postgres", "Redis"),
    )
    for name in CEILINGS:
        if chosen(name, options.only):
            spec = example(name) | ({"runs": BLOCK} if options.quick else {})
            with cluster_on_every_core() as cluster:
                served = serve(cluster, spec)
                cells = summary(cluster, served)
                groups = [cluster.api], cluster.workers, [cluster.postgres], [cluster.redis]
                peaks = [max(process.peak_megabytes() for process in processes) for processes in groups]
            report.row(name, spec["runs"], served.seconds, served.rate / 1e6, served.estimate, *peaks)
            check(name, cells)
    print("\nChecked: greedy's ten known means, and that the best cell is at its ceiling, in the studies above.")
