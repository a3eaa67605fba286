"""Print the benchmark's tables as Markdown. Run it on a quiet machine."""

import multiprocessing
import platform
import sys
from argparse import ArgumentParser
from importlib.metadata import version

from banditgrid.core.lanes.compiler import host
from banditgrid.core.machine import usable_cores
from benchmarks.measure import run_section

SECTIONS = [
    "kernel",
    "headline",
    "width",
    "shapes",
    "studies",
    "exact",
    "trials",
    "contexts",
    "stopping",
    "tuning",
    "archives",
    "formula",
    "compiling",
    "estimates",
    "datasets",
    "serving",
    "interfaces",
    "page",
    "scaling",
]


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"any of {', '.join(SECTIONS)} (the default: all), gpu and models",
    )
    parser.add_argument("--only", action="append", default=[], metavar="TEXT", help="cases whose name holds this text")
    parser.add_argument("--quick", action="store_true", help="small inputs: shows that a section runs, not how fast")
    parser.add_argument("--every-step", action="store_true", help="width: record every step instead of ten")
    parser.add_argument(
        "--seconds", type=float, default=35, help="headline: how long each workload lasts (default: 35)"
    )
    parser.add_argument("--seed", type=int, default=2, help="estimates: which specs are drawn (default: 2)")
    options = parser.parse_args()
    if unknown := set(options.sections) - {*SECTIONS, "gpu", "models"}:
        parser.error(f"no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")

    vectors = "with" if host().has("avx512f") else "without"
    print(
        f"{usable_cores()} cores of a {host().model} {vectors} AVX-512,",
        f"Python {platform.python_version()}, numba {version('numba')}",
        flush=True,
    )
    failed = False
    for name in options.sections or SECTIONS:
        # A fresh process, so that no section inherits another's memory, threads or loaded kernels.
        process = multiprocessing.get_context("spawn").Process(target=run_section, args=(name, options))
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
