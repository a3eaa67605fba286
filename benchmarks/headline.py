"""Pulls per second per core, from submit to success through a cluster, beside the baseline loop.

Each workload has its default recording, and the pair grids all their cells. Only `runs` is set, to fill the time.
"""

from argparse import Namespace

from banditgrid.core.plan import Plan
from banditgrid.core.spec.model import validate
from benchmarks import baseline
from benchmarks.kernel import WORKLOADS
from benchmarks.measure import Report, SpecData, chosen, time_kernel
from benchmarks.remote import CORES, cluster_on_every_core, serve

AVX2 = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


def lasting(spec: SpecData, pulls: float) -> SpecData:
    """With a whole number of blocks of runs that makes about so many pulls."""
    return spec | {"runs": 64 * max(1, round(pulls / Plan(validate(spec | {"runs": 64})).pulls))}


def main(options: Namespace) -> None:
    seconds = 1 if options.quick else options.seconds
    workloads = [workload for workload in WORKLOADS if chosen(workload.name, options.only)]
    report = Report(
        "Headline, in million pulls a second per core",
        *("work", "cluster", "baseline", "ratio", "target", "seconds", "share of bare kernel", "estimate / truth"),
    )
    measured = []
    with cluster_on_every_core() as cluster:
        for workload in workloads:
            spec = lasting(workload.spec, workload.sample_rate(seconds / 30) * CORES * seconds)
            served, plain = serve(cluster, spec), baseline.rate(workload.plain)
            bare = time_kernel(spec, CORES)  # the same spec on as many threads, with no API, queue or store
            figures = served.rate / 1e6, plain / 1e6, served.rate / plain, workload.target, served.seconds
            report.row(workload.name, *figures, f"{bare.seconds / served.seconds:.0%}", served.estimate)
            measured.append((workload.name, lasting(spec, bare.pulls / 3), plain))

    report = Report("The same with workers held to AVX2", "work", "cluster", "baseline", "ratio", "seconds")
    with cluster_on_every_core(**AVX2) as cluster:
        for name, spec, plain in measured:
            served = serve(cluster, spec)
            report.row(name, served.rate / 1e6, plain / 1e6, served.rate / plain, served.seconds)
