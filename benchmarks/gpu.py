"""Embedded on one NVIDIA GPU, from submit to success, beside a jitted JAX scan of the same games on the same card."""

import os
import tempfile
from argparse import Namespace
from contextlib import suppress
from functools import partial
from statistics import median

import banditgrid
from benchmarks import scan
from benchmarks.kernel import WORKLOADS
from benchmarks.measure import Report, SpecData, chosen, example, seconds_of

# The scan holds all its runs' state in memory, so it plays some of the cells or runs, and its rate is compared.
CASES: dict[str, tuple[SpecData, scan.Games | None]] = {
    "pairs-greedy": (example("pairs-greedy"), scan.Games(512, 100_000, 200, 20, 0)),
    "pairs-epsilon-0.1": (example("pairs-epsilon-0.1"), scan.Games(512, 10_000, 4000, 20, 0.1)),
    "testbed": (example("testbed") | {"runs": 10**8}, scan.Games(1, 2**22, 1000, 1000, 0.1, testbed=True)),
    "Thompson, ten Bernoulli arms": (WORKLOADS[-1].spec | {"runs": 2 * 10**7}, None),
}


def main(options: Namespace) -> None:
    report = Report(
        "On a GPU, in seconds and in billion pulls a second",
        *("work", "first time", "seconds", "rate", "plain scan", "tuned scan", "rate / tuned", "seconds to cancel"),
    )
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(BANDITGRID_HOME=folder, BANDITGRID_DEVICE="cuda", XLA_PYTHON_CLIENT_PREALLOCATE="false")
        with banditgrid.Client() as client:
            for name, (spec, games) in CASES.items():
                if chosen(name, options.only):
                    first, *later = (seconds_of(partial(run, client, spec)) for _ in range(4))
                    rate = client.estimate(spec).pulls / median(later) / 1e9
                    scans = [one / 1e9 for one in scan.rates(games)] if games else []
                    beside = [*scans, rate / scans[1]] if games else [""] * 3
                    report.row(name, first, median(later), rate, *beside, cancelling(client, spec))


def run(client: banditgrid.Client, spec: SpecData) -> None:
    client.submit(spec).wait()


def cancelling(client: banditgrid.Client, spec: SpecData) -> float:
    """Until a small experiment that follows the cancelled one has ended."""
    run(client, small := spec | {"runs": 1})
    long = client.submit(spec | {"runs": 10 * spec["runs"]})
    with suppress(TimeoutError):
        long.wait(timeout=1)
    return seconds_of(lambda: (long.cancel(), run(client, small)))
