"""How fast results and status leave the API, on the pair study's 48,510 cells in Postgres."""

import time
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx2
import numpy as np
from sqlalchemy import insert, select

from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.model import validate
from banditgrid.store.database import Database
from banditgrid.store.schema import experiments
from benchmarks.measure import Report, example, seconds_of
from tests.support.cluster import Cluster, running_cluster

EXPERIMENTS = "/v1/experiments"
STUDY_CHUNKS = 400  # about as many as at full size, so that the tables lie in as many pages


class Export(NamedTuple):
    seconds: float
    peak_megabytes: float
    status_milliseconds: list[float]


def main(options: Namespace) -> None:
    points, stored, crowd = (2, 100, 10) if options.quick else (100, 10_000, 500)
    # Reading does not depend on the number of runs, but a prime gives the means all their digits.
    spec = example("pairs-greedy") | {"runs": 97, "record": {"points": points, "scale": "linear"}}
    if options.quick:
        spec["grid"]["guess"] = [1]
    plan = Plan(validate(spec))
    rows = plan.cells * points
    report = Report(f"Serving {plan.cells:,} cells and {rows:,} rows of curves", "case", "measured", "target", "unit")

    with running_cluster(BANDITGRID_CHUNK_SECONDS=plan.work / STUDY_CHUNKS, BANDITGRID_THREADS=1) as cluster:
        path = f"{EXPERIMENTS}/{cluster.api.run(spec)}"

        def typical(url: str) -> float:
            return median(milliseconds(cluster, url, 3 if options.quick else 15))

        def worst(url: str) -> float:
            return float(np.percentile(milliseconds(cluster, url, 3 if options.quick else 300), 99))

        report.row("status, idle", typical(path), "", "ms")
        cell = "filter=left==0.4&filter=right==0.6&filter=guess==1"
        report.row("one cell's curve, JSON", typical(f"{path}/curves?{cell}"), "< 50", "ms")
        for format in ("parquet", "csv"):
            report.row(f"whole summary, {format}", typical(f"{path}/summary?format={format}"), "< 1,000", "ms")

        for format, target in (("parquet", "> 2,000,000"), ("csv", "> 500,000")):
            export = watch_export(cluster, path, format)
            report.row(f"all curves, {format}", rows / export.seconds, target, "rows/s")
            report.row("  the API's peak memory", export.peak_megabytes, "< 500", "MB")
            report.row(
                "  status meanwhile, 99th percentile", np.percentile(export.status_milliseconds, 99), "< 50", "ms"
            )

        copy_experiment(cluster, stored)
        report.row(f"listing {stored:,}, 99th percentile", worst(EXPERIMENTS), "< 50", "ms")
        report.row("  by status", worst(f"{EXPERIMENTS}?status=succeeded"), "< 50", "ms")

        cluster.workers[0].end()  # so that the next experiment waits
        waiting = f"{cluster.api.url}{EXPERIMENTS}/{cluster.api.submit(spec)}"
        with httpx2.Client(limits=httpx2.Limits(max_connections=None), trust_env=False) as http, ExitStack() as streams:
            for _ in range(crowd):
                streams.enter_context(http.stream("GET", f"{waiting}/events"))
            report.row(f"status, {crowd} followers, 99th perc.", worst(path), "< 50", "ms")


def milliseconds(cluster: Cluster, url: str, repeats: int) -> list[float]:
    return [1000 * seconds_of(lambda: cluster.api.http.get(url).raise_for_status()) for _ in range(repeats)]


def download(url: str) -> float:
    with httpx2.Client(trust_env=False) as http:
        start = time.perf_counter()
        with http.stream("GET", url) as response:
            for _ in response.raise_for_status().iter_raw():
                pass
        return time.perf_counter() - start


def watch_export(cluster: Cluster, path: str, format: str) -> Export:
    """Another process downloads, while this one asks for the status every 10 ms."""
    times = []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(download, cluster.api.url + path).result()  # its imports must not dilute the percentile
        done = pool.submit(download, f"{cluster.api.url}{path}/curves?format={format}")
        while not times or not done.done():
            times += milliseconds(cluster, path, 1)
            time.sleep(0.01)
        return Export(done.result(), cluster.api.peak_megabytes(), times)


def copy_experiment(cluster: Cluster, copies: int) -> None:
    database = Database(cluster.database_url, Path())
    with database.writing(slow=True) as connection:
        original = connection.execute(select(experiments)).one()._asdict()
        del original["number"]
        connection.execute(insert(experiments), [original | {"id": f"copy{n}"} for n in range(copies)])
    database.close()
