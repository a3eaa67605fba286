"""Timing through a real cluster on this machine: Postgres, Redis, the API and a one-thread worker for each core."""

import time
from contextlib import AbstractContextManager
from typing import NamedTuple

import pandas as pd

from banditgrid import Client
from banditgrid.core.machine import usable_cores
from benchmarks.measure import BLOCK, SpecData
from tests.support.cluster import Cluster, running_cluster

CORES = usable_cores()
PATIENCE = 4 * 3600


class Served(NamedTuple):
    id: str
    seconds: float
    rate: float  # pulls per second per core
    estimate: float  # as a multiple of the true time


def cluster_on_every_core(**variables: str) -> AbstractContextManager[Cluster]:
    return running_cluster(workers=CORES, durable=True, BANDITGRID_THREADS=1, **variables)


def serve(cluster: Cluster, spec: SpecData) -> Served:
    """Time a spec from submit to success, after a few of its games have had the workers load its kernel."""
    one_pair = {"grid": {"left": [0.3], "right": [0.6], "guess": [0.5]}} if "grid" in spec else {}
    for id in [cluster.api.submit(spec | one_pair | {"runs": BLOCK}) for _ in range(2 * CORES)]:
        cluster.api.wait(id, PATIENCE)
    estimate = cluster.api.http.post("/v1/estimates", json=spec).raise_for_status().json()
    start = time.perf_counter()
    id = cluster.api.run(spec, PATIENCE)
    seconds = time.perf_counter() - start
    return Served(id, seconds, estimate["pulls"] / seconds / CORES, estimate["seconds"] / seconds)


def summary(cluster: Cluster, served: Served) -> pd.DataFrame:
    with Client(cluster.api.url) as client:
        return client.get(served.id).summary()
