"""What /metrics reports: the cluster's state, read from the database at each scrape, and this process's requests."""

import time
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from banditgrid.service.service import Service
from banditgrid.store.errors import Unavailable


def registry_of(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Cluster(service))
    ProcessCollector(registry=registry)
    return registry


class _Cluster(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        try:
            counts = self._service.counts()
        except Unavailable:
            counts = None
        yield GaugeMetricFamily("banditgrid_database_up", "Whether the database answered.", bool(counts))
        if counts:
            speeds = {worker.name: worker.pulls_per_second or 0 for worker in counts.workers}
            yield _gauge("experiments", "Stored experiments.", "status", counts.experiments)
            yield _gauge("chunks", "Chunks that are cut and not yet done.", "state", counts.chunks)
            yield GaugeMetricFamily("banditgrid_workers", "Live workers.", len(counts.workers))
            yield _gauge("worker_pulls_per_second", "Over a worker's latest chunks.", "worker", speeds)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"banditgrid_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


class RequestTimer:
    """Labels name the route and not the path, so that callers cannot add series."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "banditgrid_http_request_seconds", "Time until an answer starts.", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        def record(status: int) -> None:
            route = getattr(scope.get("route"), "name", "none")
            self._seconds.labels(route, status).observe(time.perf_counter() - start)

        async def send_timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                record(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, send_timed)
        except Exception:
            record(500)
            raise
