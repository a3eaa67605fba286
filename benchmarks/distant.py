"""A cluster whose API, Postgres, Redis and three workers are separate hosts, 20 ms apart, with TLS to the servers."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.network import Host, Network
from tests.support.cluster import COMMAND, Api, Cluster
from tests.support.processes import Process
from tests.support.servers import PgBouncer, Postgres, Redis, self_signed

DELAY_SECONDS = 0.02
SLOW_MEGABITS = 5  # of the last worker's link


def _placed(process: Process, host: Host) -> Process:
    """It starts on that host, also after a fault."""
    process.host, process.start = host, host.entered()(process.start)
    return process


@contextmanager
def distant_cluster(pooler: bool, **variables: object) -> Iterator[Cluster]:
    network = Network(DELAY_SECONDS)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="banditgrid-")))
        folder.chmod(0o755)
        database, broker, front = (network.add_host() for _ in range(3))
        certificate = self_signed(folder, database.address)
        shutil.chown(key := certificate.with_suffix(".key"), "nobody")

        tls = ["--ssl=on", f"--ssl_cert_file={certificate}", f"--ssl_key_file={key}"]
        postgres = stack.enter_context(_placed(Postgres(arguments=tls, address=database.address), database))
        redis_certificate = self_signed(folder, broker.address)
        redis = stack.enter_context(_placed(Redis(certificate=redis_certificate, address=broker.address), broker))
        redis.url += f"?ssl_ca_certs={redis_certificate}"

        cluster = Cluster(folder, postgres, redis, variables | {"BANDITGRID_TOKEN": "soak"})
        stack.callback(cluster.kill)
        stack.push(cluster.note_logs)
        entrance = stack.enter_context(_placed(PgBouncer(postgres, 8, certificate), database)) if pooler else postgres
        url = entrance.url(cluster.database_url.rpartition("/")[2])
        cluster.env["BANDITGRID_DATABASE_URL"] = f"{url}?sslmode=verify-full&sslrootcert={certificate}"

        serve = [COMMAND, "serve", "--host", front.address, "--port", 8000]
        cluster.api = _placed(Api(folder / "api.log", cluster.env, serve, 8000, front.address), front)
        for number, megabits in enumerate([1000, 1000, SLOW_MEGABITS]):
            worker = Process([COMMAND, "worker"], folder / f"worker-{number}.log", env=cluster.env)
            cluster.workers.append(_placed(worker, network.add_host(megabits)).start())
        cluster.api.start()
        cluster.wait_for_workers()
        yield cluster


def _cutting_off(name: str, pick: Callable[[Cluster, Process], Process]) -> Callable[[Cluster, Process], None]:
    def fault(cluster: Cluster, worker: Process) -> None:
        host = pick(cluster, worker).host
        host.is_cut = True
        time.sleep(1.5 * float(cluster.env["BANDITGRID_LEASE_SECONDS"]))
        host.is_cut = False

    fault.__name__ = f"cut_off_{name}"
    return fault


PARTITIONS = [
    _cutting_off("a_worker", lambda cluster, worker: worker),
    _cutting_off("the_api", lambda cluster, worker: cluster.api),
    _cutting_off("postgres", lambda cluster, worker: cluster.postgres),
    _cutting_off("redis", lambda cluster, worker: cluster.redis),
]
