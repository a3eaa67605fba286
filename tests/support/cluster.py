"""A whole cluster of real processes: `with running_cluster(workers=2) as cluster`."""

import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2

from tests.support.processes import Process, free_port, until
from tests.support.servers import Postgres, Redis

COMMAND = Path(sys.executable).with_name("banditgrid")


def environment(**variables):
    """This process's environment without its banditgrid settings, bar the kernel cache, and with `variables`."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("BANDITGRID_") or k == "BANDITGRID_CACHE"}
    return kept | {"BANDITGRID_DEVICE": "cpu"} | {name: str(value) for name, value in variables.items()}


class Api(Process):
    """`banditgrid serve`, and a client for it."""

    def __init__(self, log_path, env, command=None, port=None, address="127.0.0.1"):
        port = port or free_port()
        super().__init__(command or [COMMAND, "serve", "--port", port], log_path, env=env)
        self.url = f"http://{address}:{port}"
        headers = {"Authorization": f"Bearer {token}"} if (token := env.get("BANDITGRID_TOKEN")) else {}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def ready(self):
        try:
            return self.http.get("/healthz", headers={"Connection": "close"}).is_success
        except httpx2.TransportError:
            return False

    def submit(self, spec):
        return self.http.post("/v1/experiments", json=spec).raise_for_status().json()["id"]

    def get(self, id, wait=0):
        return self.http.get(f"/v1/experiments/{id}", params={"wait": wait}).raise_for_status().json()

    def wait(self, id, seconds=120):
        """The experiment once it has ended."""
        return until(lambda: (found := self.get(id, wait=5))["finished_at"] and found, seconds, f"experiment {id}")

    def run(self, spec, seconds=120):
        """The id of an experiment that has succeeded."""
        experiment = self.wait(self.submit(spec), seconds)
        assert experiment["status"] == "succeeded", experiment["error"]
        return experiment["id"]

    def csv(self, id, table):
        return self.http.get(f"/v1/experiments/{id}/{table}", params={"format": "csv"}).raise_for_status().text

    def workers(self):
        return self.http.get("/v1/workers").raise_for_status().json()["items"]


class Cluster:
    def __init__(self, folder, postgres, redis, variables):
        self.folder, self.postgres, self.redis = folder, postgres, redis
        self.database_url = postgres.new_database()
        urls = {"BANDITGRID_DATABASE_URL": self.database_url, "BANDITGRID_BROKER_URL": redis.url}
        self.env = environment(BANDITGRID_HOME=folder, **urls, **variables)
        self.api = Api(folder / "api.log", self.env)
        self.workers = []

    def add_worker(self, command=(COMMAND, "worker"), **variables):
        log_path = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(Process(command, log_path, env=self.env | variables))
        return self.workers[-1].start()

    def wait_for_workers(self):
        """Until every worker that was not ended is on the API's list."""
        expected = [worker for worker in self.workers if not worker.ended_on_purpose]

        def listed():
            names = " ".join(worker["name"] for worker in self.api.workers())
            return all(worker.check_alive() and f"-{worker.pid}-" in names for worker in expected)

        until(listed, 120, "the workers to join")

    def note_logs(self, kind, error, traceback):
        """Add the ends of the logs to an error, because they are about to be removed."""
        if isinstance(error, Exception):
            for path in sorted(self.folder.glob("*.log")):
                error.add_note(f"{path.name} ends:\n{path.read_text(errors='replace')[-3000:]}")

    def kill(self):
        for process in [self.api, *self.workers]:
            process.kill()


@contextmanager
def running_cluster(workers=1, durable=False, **variables):
    """Postgres, Redis, the API and workers, the last two with `variables` in their environment."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="banditgrid-")))
        cluster = Cluster(folder, stack.enter_context(Postgres(durable)), stack.enter_context(Redis()), variables)
        stack.callback(cluster.kill)
        stack.push(cluster.note_logs)
        for _ in range(workers):
            cluster.add_worker()
        cluster.api.start()
        cluster.wait_for_workers()
        yield cluster
