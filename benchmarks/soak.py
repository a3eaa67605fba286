"""Random faults on a busy cluster: `python -m benchmarks.soak [--faults 100] [--seed 1] [--lease 2]`.

It fails unless work resumes within 30 s of every fault, and every experiment succeeds with the undisturbed bits.
With `--distant`, which needs root, the processes are on a simulated network, and partitions are among the faults.
"""

import random
import time
from argparse import ArgumentParser
from collections import defaultdict

import httpx2
import psycopg

from benchmarks.distant import PARTITIONS, distant_cluster
from benchmarks.measure import Report
from tests.support import faults, studies
from tests.support.cluster import Cluster, running_cluster
from tests.support.processes import until

SPECS = [studies.many_cells(1000), studies.many_runs(), studies.study(runs=5 * 10**6)]
LONG_CURVES = studies.study(runs=64, steps=30_000, record={"every": 1})  # 5 MB in one chunk
RESUME_SECONDS = 30


class Load:
    """Keeps one experiment of each kind under way, and checks each as it ends."""

    def __init__(self, cluster: Cluster, specs: list[dict]) -> None:
        self._cluster, self._specs = cluster, specs
        self._expected = [studies.undisturbed_bits(spec) for spec in specs]
        self._ids = [cluster.api.submit(spec) for spec in specs]
        self.checked = 0

    def top_up(self) -> None:
        for kind, id in enumerate(self._ids):
            if self._cluster.api.get(id)["finished_at"]:
                self._check(kind)
                self._ids[kind] = self._cluster.api.submit(self._specs[kind])

    def drain(self) -> None:
        for kind in range(len(self._specs)):
            self._check(kind)

    def _check(self, kind: int) -> None:
        experiment = self._cluster.api.wait(self._ids[kind])
        assert experiment["status"] == "succeeded", experiment["error"]
        assert studies.stored_bits(self._cluster.database_url, experiment["id"]) == self._expected[kind], "other bits"
        self.checked += 1

    def seconds_until_work_resumes(self) -> float:
        """Until every worker has played again, and a chunk that is cut from now on has been stored."""
        start = time.perf_counter()
        read = {worker: len(worker.log) for worker in self._cluster.workers}
        with psycopg.connect(self._cluster.database_url, autocommit=True) as connection:
            (latest,) = connection.execute("SELECT last_value FROM chunks_id_seq").fetchone()
            stored = "SELECT last_value - %(id)s > (SELECT count(*) FROM chunks WHERE id > %(id)s) FROM chunks_id_seq"

            def resumed() -> bool:
                try:
                    self.top_up()
                except httpx2.HTTPStatusError as error:  # PgBouncer waits 15 s before it tries a failed server again
                    assert error.response.status_code == 503
                    return False
                played = all("played in" in worker.log[length:] for worker, length in read.items())
                return played and connection.execute(stored, {"id": latest}).fetchone()[0]

            until(resumed, RESUME_SECONDS, "work to resume")
        return time.perf_counter() - start


def soak(count: int, seed: int, lease: float, distant: bool, pooler: bool) -> None:
    chance = random.Random(seed)
    pauses = defaultdict(list)
    settings = faults.SETTINGS | {"BANDITGRID_LEASE_SECONDS": lease, "BANDITGRID_CHUNK_SECONDS": 0.05}
    with distant_cluster(pooler, **settings) if distant else running_cluster(workers=2, **settings) as cluster:
        load = Load(cluster, SPECS + [LONG_CURVES] * distant)
        load.seconds_until_work_resumes()
        for number in range(1, count + 1):
            time.sleep(chance.uniform(0, 0.3))
            fault = chance.choice(faults.FAULTS + PARTITIONS * 3 * distant)
            name = fault.__name__.replace("_", " ")
            print(f"{number}: {name}", flush=True)
            fault(cluster, chance.choice(cluster.workers))
            pauses[name].append(load.seconds_until_work_resumes())
        load.drain()
        cluster.wait_for_workers()
    report = Report(f"Soak, seed {seed}, leases of {lease:g} s", "fault", "times", "longest pause, s")
    for name, seconds in sorted(pauses.items()):
        report.row(name, len(seconds), max(seconds))
    print(f"\n{load.checked} experiments succeeded with the undisturbed bits.")


if __name__ == "__main__":
    parser = ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lease", type=float, default=2, help="seconds; freezes and outages last longer than this")
    parser.add_argument("--distant", action="store_true")
    parser.add_argument("--pooler", action="store_true", help="with --distant: through PgBouncer")
    options = parser.parse_args()
    soak(options.faults, options.seed, options.lease, options.distant, options.pooler)
