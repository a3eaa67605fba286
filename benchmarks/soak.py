"""Random faults on a busy cluster: `python -m benchmarks.soak [--faults 100] [--seed 1] [--lease 2]`.

It fails unless work resumes within 30 s of every fault, and every experiment succeeds with the undisturbed bits.
"""

import random
import time
from argparse import ArgumentParser
from collections import defaultdict

import psycopg

from benchmarks.measure import Report
from tests.support import faults, studies
from tests.support.cluster import Cluster, running_cluster
from tests.support.processes import until

SPECS = [studies.many_cells(1000), studies.many_runs(), studies.study(runs=5 * 10**6)]
RESUME_SECONDS = 30


class Load:
    """Keeps one experiment of each kind under way, and checks each as it ends."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._expected = [studies.undisturbed_bits(spec) for spec in SPECS]
        self._ids = [cluster.api.submit(spec) for spec in SPECS]
        self.checked = 0

    def top_up(self) -> None:
        for kind, id in enumerate(self._ids):
            if self._cluster.api.get(id)["finished_at"]:
                self._check(kind)
                self._ids[kind] = self._cluster.api.submit(SPECS[kind])

    def drain(self) -> None:
        for kind in range(len(SPECS)):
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
                self.top_up()
                played = all("played in" in worker.log[length:] for worker, length in read.items())
                return played and connection.execute(stored, {"id": latest}).fetchone()[0]

            until(resumed, RESUME_SECONDS, "work to resume")
        return time.perf_counter() - start


def soak(count: int, seed: int, lease: float) -> None:
    chance = random.Random(seed)
    pauses = defaultdict(list)
    settings = faults.SETTINGS | {"BANDITGRID_LEASE_SECONDS": lease, "BANDITGRID_CHUNK_SECONDS": 0.05}
    with running_cluster(workers=2, **settings) as cluster:
        load = Load(cluster)
        load.seconds_until_work_resumes()
        for number in range(1, count + 1):
            time.sleep(chance.uniform(0, 0.3))
            fault = chance.choice(faults.FAULTS)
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
    options = parser.parse_args()
    soak(options.faults, options.seed, options.lease)
