"""The awkward shapes through a cluster, where storing the results can outweigh playing the games."""

from argparse import Namespace

from benchmarks import width
from benchmarks.measure import Report, chosen, seconds_of
from benchmarks.remote import PATIENCE, cluster_on_every_core


def main(options: Namespace) -> None:
    report = Report("Awkward shapes through a cluster", "case", "seconds", "estimate / truth")
    shapes = [case for case in width.cases(False) if "runs" in case.shape and chosen(case.name, options.only)]
    with cluster_on_every_core() as cluster:
        for case in shapes[-1:] if options.quick else shapes:
            spec = case.spec(case.shape["runs"])
            cluster.api.run(spec, PATIENCE)  # loads its kernel
            estimate = cluster.api.http.post("/v1/estimates", json=spec).raise_for_status().json()["seconds"]
            seconds = seconds_of(lambda spec=spec: cluster.api.run(spec, PATIENCE))
            report.row(case.name, seconds, estimate / seconds)
