"""The greedy pair study solved exactly through a cluster, with its answers checked."""

from argparse import Namespace

from benchmarks.measure import Report, example
from benchmarks.remote import cluster_on_every_core, serve, summary
from tests.core.support import assert_greedy_pair_study_is_exact


def main(options: Namespace) -> None:
    report = Report("The exact method through a cluster", "study", "cells", "seconds", "target", "estimate / truth")
    spec = example("pairs-exact") | ({"record": {"points": 1}} if options.quick else {})
    with cluster_on_every_core() as cluster:
        served = serve(cluster, spec)
        cells = summary(cluster, served)
    report.row("pairs-exact", len(cells), served.seconds, 20, served.estimate)
    assert_greedy_pair_study_is_exact(cells)
