"""`banditgrid worker`: a Celery parent that takes messages, and one child that plays them on all its threads.

Leases, retries and results are the database's business. Celery only carries ids, and replaces a child that dies.
"""

import logging
import os
import select
import signal
import sys
import threading
from typing import Any

from celery import signals
from celery.worker.consumer import Consumer

from banditgrid.core.errors import SettingsError
from banditgrid.redis_url import RedisAddress
from banditgrid.settings import Settings
from banditgrid.store.database import Database
from banditgrid.store.experiments import Experiments
from banditgrid.worker.broker import TASK, Broker, make_app, queue_for
from banditgrid.worker.logs import start_logging
from banditgrid.worker.plans import Plans
from banditgrid.worker.runner import Runner, describe_self

log = logging.getLogger(__name__)


class _EagerConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, connection: Any) -> Any:
        """Try Redis every second. Celery's own pauses grow to 30 s."""

        def complain(error: Exception, pause: float) -> None:
            log.warning("Redis is unavailable: %s", error)

        shutdown = self.controller.state.maybe_shutdown
        return connection.ensure_connection(complain, None, interval_start=1, interval_step=0, callback=shutdown)


class _Child:
    """Made in the parent, and started anew in each child that the parent forks."""

    def __init__(self, settings: Settings, broker_url: str) -> None:
        self._settings = settings
        self._broker_url = broker_url
        self._database = Database(settings.database_url, settings.home)  # it opens no connection before the fork
        self._told_to_leave, self._tell_to_leave = os.pipe()
        self.member = describe_self(settings, shared=True)
        self.member.queue = queue_for(self.member)

    def start(self, **_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # when a whole group is signalled, the parent's word comes too
        log.info("worker=%s takes its chunks from %s", self.member.name, self._database)
        plans, announce = Plans(Experiments(self._database)), Broker(self._broker_url).announce
        self.runner = Runner(self._database, plans, self._settings, self.member, announce)
        threading.Thread(target=self._leave_when_told, daemon=True).start()

    def play(self, chunk: int) -> None:
        self.runner.run(chunk)

    def tell_to_leave(self, **_: object) -> None:
        os.write(self._tell_to_leave, b"!")

    def _leave_when_told(self) -> None:
        select.select([self._told_to_leave], [], [])
        self.runner.stop()

    def finish(self, **_: object) -> None:
        self.runner.close()


def main() -> None:
    settings = Settings()
    if not settings.broker_url:
        raise SettingsError("a worker needs BANDITGRID_BROKER_URL and BANDITGRID_DATABASE_URL, the same as the API's")
    child = _Child(settings, settings.broker_url)
    signals.setup_logging.connect(start_logging)
    signals.worker_process_init.connect(child.start)
    signals.worker_shutting_down.connect(child.tell_to_leave)
    signals.worker_process_shutdown.connect(child.finish)

    app = make_app(RedisAddress.parse(settings.broker_url))
    app.conf.update(
        task_acks_late=True,  # with a prefetch of one, no message waits behind a busy worker
        worker_prefetch_multiplier=1,
        worker_consumer=_EagerConsumer,
        worker_enable_remote_control=False,
        worker_lost_wait=0.1,
        worker_proc_alive_timeout=30,
        broker_channel_error_retry=True,
        broker_connection_max_retries=None,
    )
    app.task(name=TASK)(child.play)
    worker = app.Worker(
        hostname=f"worker@{child.member.name}",
        queues=[child.member.queue],
        pool="prefork",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    sys.exit(worker.exitcode)
