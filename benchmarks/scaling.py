"""What a cluster of real processes carries, how it scales, and how soon it answers."""

import statistics
import time
from argparse import Namespace

import psycopg

from benchmarks.measure import Report, SpecData, chosen, example, seconds_of, time_kernel
from tests.support import studies
from tests.support.cluster import Cluster, running_cluster
from tests.support.processes import Process, until


def timed(cluster: Cluster, spec: SpecData) -> float:
    return seconds_of(lambda: cluster.api.run(spec, seconds=600))


def warm(cluster: Cluster, spec: SpecData) -> None:
    """Until every worker has loaded the spec's kernel."""
    while not all("played in" in worker.log for worker in cluster.workers):
        cluster.api.run(spec)


def scalar(cluster: Cluster, query: str) -> int:
    with psycopg.connect(cluster.database_url) as connection:
        return connection.execute(query).fetchone()[0]


def pairs(runs: int, guesses: int = 10) -> SpecData:
    spec = example("pairs-greedy")
    spec["grid"]["guess"] = {"min": 1 / guesses, "max": 1, "step": 1 / guesses}
    return spec | {"runs": runs}


def tiny_chunks(report: Report, quick: bool) -> None:
    workers = 2 if quick else 16
    with running_cluster(workers, durable=True, BANDITGRID_THREADS=1, BANDITGRID_CHUNK_SECONDS=1e-4) as cluster:
        warm(cluster, studies.many_cells(4000, runs=64))
        parts = {
            "API": [cluster.api],
            "Postgres": [cluster.postgres],
            "Redis": [cluster.redis],
            "workers": cluster.workers,
        }
        before = {name: sum(map(Process.cpu_seconds, servers)) for name, servers in parts.items()}
        seconds = timed(cluster, studies.many_cells(4000 if quick else 100_000, runs=64))
        after = {name: sum(map(Process.cpu_seconds, servers)) for name, servers in parts.items()}
        newest = "SELECT id FROM experiments ORDER BY number DESC LIMIT 1"  # each of its chunks left one summary page
        chunks = scalar(cluster, f"SELECT count(*) FROM pages WHERE result = 'summary' AND experiment = ({newest})")
        report.row(f"chunks a second, {workers} workers", chunks / seconds, ">= 200")
        for name in parts:
            report.row(f"ms of CPU a chunk, {name}", 1000 * (after[name] - before[name]) / chunks, "")
        connections = scalar(cluster, "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()")
        report.row("Postgres connections", connections, "")


def two_workers(report: Report, quick: bool) -> None:
    spec = pairs(64 if quick else 32_000)
    with running_cluster(1, durable=True, BANDITGRID_THREADS=1) as cluster:
        cluster.api.run(pairs(64))
        one = timed(cluster, spec)
        cluster.add_worker()
        cluster.wait_for_workers()
        warm(cluster, pairs(64))
        report.row("two one-thread workers over one", one / timed(cluster, spec), ">= 1.9")


def ten_times_the_cells(report: Report, quick: bool) -> None:
    costs = []
    for guesses in (1, 2) if quick else (10, 100):
        with running_cluster(1, durable=True) as cluster:
            warm(cluster, pairs(64, guesses=2))
            costs.append(timed(cluster, pairs(64 if quick else 4096, guesses)))
            cells = f"{4851 * guesses:,} cells"
            report.row(f"{cells}: seconds", costs[-1], "")
            report.row(f"{cells}: API's peak MB", cluster.api.peak_megabytes(), "< 1,000")
            report.row(f"{cells}: worker's peak MB", cluster.workers[0].peak_megabytes(), "< 1,000")
    report.row("ratio of their times", costs[1] / costs[0], "<= 10")


def small_cells(report: Report, quick: bool) -> None:
    """A million cells, with just enough runs to be half a minute's work."""
    spec = pairs(64, 2) if quick else pairs(1024, 200)
    with running_cluster(1, durable=True) as cluster:
        warm(cluster, pairs(64, guesses=2))
        time_kernel(pairs(64, guesses=2))
        kernel = time_kernel(spec, cluster.api.workers()[0]["threads"]).seconds
        report.row("small cells: bare kernel's seconds", kernel, "")
        report.row("small cells: cluster's share of that rate", kernel / timed(cluster, spec), ">= 0.9")
        report.row("small cells: worker's peak MB", cluster.workers[0].peak_megabytes(), "< 1,000")


def waiting(report: Report, quick: bool) -> None:
    testbed, repeats = example("testbed"), 1 if quick else 5
    with running_cluster(1, durable=True) as cluster:
        api = cluster.api
        api.run(testbed)
        report.row(
            "testbed, idle cluster: median s", statistics.median(timed(cluster, testbed) for _ in range(9)), "< 0.3"
        )
        long = api.submit(studies.endless())
        until(lambda: api.get(long)["progress"]["pulls_done"])
        report.row("testbed, behind days: longest s", max(timed(cluster, testbed) for _ in range(repeats)), "< 6")
        api.http.delete(f"/v1/experiments/{long}")
        game = api.submit(studies.one_long_game())
        until(lambda: api.get(game)["progress"]["pulls_done"])
        start = time.perf_counter()
        api.http.post(f"/v1/experiments/{game}/cancel")
        until(lambda: not scalar(cluster, "SELECT count(*) FROM chunks WHERE state = 'running'"))
        report.row("cancel in one long game: s", time.perf_counter() - start, "< 5")


def main(options: Namespace) -> None:
    report = Report("Scaling", "measure", "figure", "target")
    for case in (tiny_chunks, two_workers, ten_times_the_cells, small_cells, waiting):
        if chosen(case.__name__.replace("_", " "), options.only):
            case(report, options.quick)
