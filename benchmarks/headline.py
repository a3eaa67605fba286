"""Pulls per second per core, from submit to success through a cluster, beside the baseline loop.

Each workload has its default recording, and the pair grids all their cells. Only `runs` is set, to fill the time.
"""

import math
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from banditgrid.core.drivers.control import Control
from banditgrid.core.running.chunks import Chunk, Cutter, first_round
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import play
from banditgrid.core.spec.model import validate
from benchmarks import baseline
from benchmarks.kernel import WORKLOADS
from benchmarks.measure import AVX2, BLOCK, Report, SpecData, chosen, prepared, seconds_of
from benchmarks.remote import CORES, cluster_on_every_core, serve


def lasting(spec: SpecData, pulls: float) -> SpecData:
    """With a whole number of blocks of runs that makes about so many pulls."""
    return spec | {"runs": BLOCK * math.ceil(pulls / Plan(validate(spec | {"runs": BLOCK})).pulls)}


def time_bare(spec: SpecData) -> float:
    """Seconds to play the spec's chunks on every core, with nothing queued, merged, tabulated or stored."""
    plan = prepared(spec)
    chunks = [part for chunk in Cutter(plan).pieces(first_round(plan), 1.5) for part in chunk.subtrees()]

    def play_chunk(chunk: Chunk) -> None:
        play(plan, chunk, 1, Control())

    with ThreadPoolExecutor(CORES) as pool:
        return seconds_of(lambda: list(pool.map(play_chunk, chunks)))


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
            pulls = workload.sample_rate(seconds / 20) * CORES * seconds
            spec = lasting(workload.spec, pulls)
            served, plain = serve(cluster, spec), baseline.rate(workload.plain)
            figures = served.rate / 1e6, plain / 1e6, served.rate / plain, workload.target, served.seconds
            report.row(workload.name, *figures, f"{time_bare(spec) / served.seconds:.0%}", served.estimate)
            measured.append((workload, lasting(spec, pulls / 2), plain))

    report = Report(
        "The same with workers held to AVX2, beside the same baseline",
        "work",
        "cluster",
        "baseline",
        "ratio",
        "target",
        "seconds",
    )
    with cluster_on_every_core(**AVX2) as cluster:
        for workload, spec, plain in measured:
            served = serve(cluster, spec)
            figures = served.rate / 1e6, plain / 1e6, served.rate / plain, workload.avx2_target, served.seconds
            report.row(workload.name, *figures)
