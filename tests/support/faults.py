"""Faults to inflict on a running cluster. Each returns when the fault is over."""

import signal
import time
from contextlib import suppress

import psutil
import psycopg

from banditgrid.worker.broker import Broker
from tests.support.processes import until

SETTINGS = {"BANDITGRID_THREADS": 1, "BANDITGRID_LEASE_SECONDS": 2, "BANDITGRID_CHUNK_SECONDS": 0.01}


def _lease(cluster):
    return float(cluster.env["BANDITGRID_LEASE_SECONDS"])


def _crash(process, seconds=0.0):
    process.kill()
    time.sleep(seconds)
    process.start()


def _freeze(process, seconds):
    process.freeze()
    time.sleep(seconds)
    process.thaw()


def kill_a_worker(cluster, worker):
    _crash(worker)


def kill_a_workers_child(cluster, worker):
    for child in until(worker.children, what="a child"):
        with suppress(psutil.NoSuchProcess):
            child.kill()


def kill_all_workers(cluster, worker):
    for each in cluster.workers:
        each.kill()
    for each in cluster.workers:
        each.start()


def terminate_a_worker(cluster, worker):
    until(worker.children, what="a child")
    assert worker.end(signal.SIGTERM) == 0, worker.log[-2000:]
    worker.start()


def freeze_a_worker(cluster, worker):
    _freeze(worker, 1.5 * _lease(cluster))


def kill_the_api(cluster, worker):
    _crash(cluster.api)


def flush_redis(cluster, worker):
    cluster.redis.client.flushall()


def restart_redis(cluster, worker):
    _crash(cluster.redis, 0.5)


def freeze_redis(cluster, worker):
    _freeze(cluster.redis, 1.5 * _lease(cluster))


def crash_postgres(cluster, worker):
    _crash(cluster.postgres, _lease(cluster))


def freeze_postgres(cluster, worker):
    _freeze(cluster.postgres, max(6, 1.5 * _lease(cluster)))  # also past the wait for an answer


def deliver_twice(cluster, worker):
    """Send the message of every chunk in flight again, and those of the ones before."""
    with psycopg.connect(cluster.database_url) as connection:
        latest, queue = connection.execute(
            "SELECT (SELECT last_value FROM chunks_id_seq), queue FROM workers LIMIT 1"
        ).fetchone()
    broker = Broker(cluster.redis.url)
    for chunk in range(latest, latest - 10, -1):
        broker.send(queue, chunk)
    broker.close()


FAULTS = [
    kill_a_workers_child,
    deliver_twice,
    flush_redis,
    restart_redis,
    freeze_redis,
    crash_postgres,
    freeze_postgres,
    freeze_a_worker,
    kill_the_api,
    terminate_a_worker,
    kill_a_worker,
    kill_all_workers,
]
