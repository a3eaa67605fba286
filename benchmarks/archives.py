"""Exporting, importing, verifying and reusing through the Python client, embedded and on a cluster."""

import os
import tempfile
from argparse import Namespace
from pathlib import Path

import banditgrid
from benchmarks.measure import BLOCK, Report, SpecData, chosen, example, seconds_of
from benchmarks.remote import cluster_on_every_core

# Only the rows count here, so the runs are few. Each study then gains a value of its axis.
STUDIES = {
    "testbed": {"epsilon": [0, 0.01, 0.05, 0.1]},
    "pairs-greedy": {"guess": {"min": 0.1, "max": 1.1, "step": 0.1}},
}


def timings(client: banditgrid.Client, spec: SpecData, more: SpecData, file: Path) -> list[float]:
    source = client.submit(spec, progress=False).wait()
    extended = spec | {"grid": spec["grid"] | more}
    return [
        seconds_of(lambda: client.submit(extended, progress=False).wait()),
        seconds_of(lambda: client.submit(extended, reuse=source, progress=False).wait()),
        seconds_of(lambda: source.export(file)),
        seconds_of(lambda: client.import_archive(file)),
        seconds_of(lambda: check(source)),
        file.stat().st_size / 1e6,
    ]


def check(experiment: banditgrid.Experiment) -> None:
    assert experiment.verify(cells=100)


def main(options: Namespace) -> None:
    headings = "fresh run", "with reuse", "export", "import", "verify 100", "MB"
    report = Report("Reuse and archives, in seconds", "study", *headings)
    with tempfile.TemporaryDirectory() as home, cluster_on_every_core() as cluster:
        os.environ["BANDITGRID_HOME"] = home
        for place, url in ("embedded", None), ("cluster", cluster.api.url):
            for name, more in STUDIES.items():
                if chosen(name, options.only):
                    spec = example(name) | {"runs": BLOCK if options.quick else 2000}
                    with banditgrid.Client(url) as client:
                        report.row(f"{name}, {place}", *timings(client, spec, more, Path(home, "study.zip")))
