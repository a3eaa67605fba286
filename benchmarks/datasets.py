"""From a file to a finished experiment, through each interface: the time beside pandas's, and the peak of memory.

The game itself is tiny. Memory is the most that a process grew beyond what it takes for a table of 1,000 rows.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow as pa
from pyarrow.csv import CSVWriter, WriteOptions

from banditgrid.core.planning.dataset import record_type
from benchmarks.measure import Report, SpecData, chosen, seconds_of
from tests.support.cluster import COMMAND, environment, running_cluster

_ROWS_AT_ONCE = 20_000
_FROM_A_FRAME = """
import json, sys, time, pandas, banditgrid
spec = json.load(open(sys.argv[1]))
spec["bandit"]["data"]["file"] = pandas.read_csv(sys.argv[2])
start = time.perf_counter()
banditgrid.run(spec, progress=False).wait()
print(time.perf_counter() - start)
"""


class Shape(NamedTuple):
    rows: int
    numbers: int
    texts: int
    """The values of one column of text."""


SHAPES = {
    "small": Shape(1_000, 10, 3),
    "long": Shape(5_000_000, 12, 3),
    "wide": Shape(250_000, 254, 2),
    "one-hot": Shape(2_000_000, 1, 255),
}


def main(options: Namespace) -> None:
    headings = ["CSV, MB", "encoded, MB", "pandas, s", "command, s", "again, s", "MB", "DataFrame, s"]
    report = Report("Datasets", "table", *headings, "HTTP, s", "API, MB", "worker, MB")
    base = None
    for name, shape in SHAPES.items():
        if base is None or chosen(name, options.only):
            shape = shape._replace(rows=1_000) if options.quick else shape
            with tempfile.TemporaryDirectory() as folder:
                size, seconds, peaks = measure(Path(folder), shape)
            base = peaks if base is None else base
            command, api, worker = (peaks - base) / 1e6
            encoded = shape.rows * record_type(shape.numbers + shape.texts).itemsize
            title = f"{name}: {shape.rows:,} x {shape.numbers + shape.texts}"
            report.row(title, size / 1e6, encoded / 1e6, *seconds[:3], command, *seconds[3:], api, worker)


def measure(folder: Path, shape: Shape) -> tuple[int, list[float], np.ndarray]:
    table, path = folder / "table.csv", folder / "spec.json"
    write(table, shape)
    path.write_text(json.dumps(spec(file=table.name)))

    def run(*command: object, home: str = "home") -> str:
        env = environment(BANDITGRID_HOME=folder / home)
        return subprocess.run([*map(str, command)], env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    def command() -> None:
        run(COMMAND, "run", path, "--quiet")

    pandas = seconds_of(lambda: run(sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", table))
    first, own_peak = watched(command, [os.getpid()], itself=False)
    again, frame = seconds_of(command), float(run(sys.executable, "-c", _FROM_A_FRAME, path, table, home="other"))
    with running_cluster() as cluster, table.open("rb") as file:
        api = cluster.api
        http, peaks = watched(
            lambda: api.run(spec(id=api.http.post("/v1/datasets", content=file).raise_for_status().json()["id"])),
            [api.pid, cluster.workers[0].pid],
        )
    return table.stat().st_size, [pandas, first, again, frame, http], np.array([*own_peak, *peaks])


def spec(**data: str) -> SpecData:
    return {"runs": 1, "steps": 10, "bandit": {"data": {"label": "label", **data}}, "agents": [{"policy": "uniform"}]}


def write(path: Path, shape: Shape) -> None:
    random, rows = np.random.default_rng(1), min(shape.rows, _ROWS_AT_ONCE)

    def piece() -> pa.Table:
        numbers = {f"x{place}": random.random(rows).round(5) for place in range(shape.numbers)}
        text = np.char.add("t", random.integers(shape.texts, size=rows).astype(str))
        return pa.table(numbers | {"text": text, "label": random.integers(3, size=rows)})

    with CSVWriter(path, piece().schema, write_options=WriteOptions(quoting_style="none")) as writer:
        for _ in range(shape.rows // rows):
            writer.write_table(piece())


def watched(action: Callable[[], object], ids: Sequence[int], itself: bool = True) -> tuple[float, list[int]]:
    """Its seconds and, for each process, the most memory that it or any one of its children had meanwhile."""
    peaks, done = [0] * len(ids), threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            for place, process in enumerate(map(psutil.Process, ids)):
                for one in [process] * itself + process.children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        peaks[place] = max(peaks[place], one.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        return seconds_of(action), peaks
    finally:
        done.set()
