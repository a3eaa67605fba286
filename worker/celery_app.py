"""`banditgrid worker`: a Celery parent that takes messages, and one child that plays them on all its threads.

Leases, retries and results are the database's business. Celery only carries ids, and replaces a child that dies.
"""

import logging
import sys
from typing import Any

from celery import signals
from celery.worker.consumer import Consumer

from banditgrid.core.errors import BanditgridError, SettingsError
from banditgrid.redis_url import RedisAddress
from banditgrid.settings import Settings
from banditgrid.store.database import Database
from banditgrid.worker.broker import make_app
from banditgrid.worker.child import Child

log = logging.getLogger(__name__)


class _EagerConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, connection: Any) -> Any:
        """Try Redis every second. Celery's own pauses grow to 30 s."""

        def complain(error: Exception, pause: float) -> None:
            log.warning("Redis is unavailable: %s", error)

        shutdown = self.controller.state.maybe_shutdown
        return connection.ensure_connection(complain, None, interval_start=1, interval_step=0, callback=shutdown)


def main() -> None:
    if sys.platform == "win32":
        raise BanditgridError("Celery's pool does not run on Windows: start the worker under WSL or in a container")
    settings = Settings()
    if not settings.broker_url:
        raise SettingsError("a worker needs BANDITGRID_BROKER_URL and BANDITGRID_DATABASE_URL, the same as the API's")
    Database(settings.database_url, settings.home).close()  # a bad URL would only stop the child, unseen
    child = Child(settings, settings.broker_url)
    signals.worker_shutting_down.connect(child.tell_to_leave)

    app = make_app(RedisAddress.parse(settings.broker_url))
    app.conf.update(
        imports=[Child.__module__],
        child=child,
        task_acks_late=True,  # with a prefetch of one, no message waits behind a busy worker
        worker_prefetch_multiplier=1,
        worker_consumer=_EagerConsumer,
        worker_enable_remote_control=False,
        worker_lost_wait=0.1,
        worker_proc_alive_timeout=30,
        broker_channel_error_retry=True,
        broker_connection_max_retries=None,
    )
    worker = app.Worker(
        hostname=f"worker@{child.worker.name}",
        queues=[child.worker.queue],
        pool="prefork",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    sys.exit(worker.exitcode)
