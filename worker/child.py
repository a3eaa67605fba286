"""The process that plays a worker's chunks. Celery forks it or, as on macOS, spawns it and imports this module."""

import logging
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

import billiard
from celery import current_app, shared_task, signals

from banditgrid.core.running.devices import Devices
from banditgrid.settings import Settings
from banditgrid.store.database import Database
from banditgrid.worker.broker import TASK, Broker, queue_for
from banditgrid.worker.logs import start_logging
from banditgrid.worker.plans import Plans
from banditgrid.worker.runner import Runner, describe_self

log = logging.getLogger(__name__)


def _device(settings: Settings) -> str:
    devices = Devices(settings.device, settings.threads)
    devices.look()
    return devices.name


class Child:
    """Made in the parent, handed on in Celery's configuration, and started anew in each child."""

    def __init__(self, settings: Settings, broker_url: str) -> None:
        self._broker_url = broker_url
        self._told_to_leave, self._tell_to_leave = billiard.Pipe(duplex=False)
        self.worker = describe_self(settings, shared=True)
        with ProcessPoolExecutor(1) as pool:  # a process that has opened a GPU cannot pass it on in a fork
            self.worker.device = pool.submit(_device, settings).result()
        self._settings = settings.model_copy(update={"device": "cpu"}) if self.worker.device == "cpu" else settings
        self.worker.queue = queue_for(self.worker)

    def start(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # when a whole group is signalled, the parent's word comes too
        database = Database(self._settings.database_url, self._settings.home)
        log.info("worker=%s takes its chunks from %s", self.worker.name, database)
        plans, announce = Plans(database), Broker(self._broker_url).announce
        self.runner = Runner(database, plans, self._settings, self.worker, announce)
        threading.Thread(target=self._leave_when_told, daemon=True).start()

    def tell_to_leave(self, **_: object) -> None:
        self._tell_to_leave.send_bytes(b"!")

    def _leave_when_told(self) -> None:
        self._told_to_leave.poll(None)
        self.runner.stop()


def _start(**_: object) -> None:
    current_app.conf.child.start()


def _play(chunk: int) -> None:
    current_app.conf.child.runner.run(chunk)


def _finish(**_: object) -> None:
    current_app.conf.child.runner.close()


shared_task(name=TASK)(_play)
signals.setup_logging.connect(start_logging)
signals.worker_process_init.connect(_start)
signals.worker_process_shutdown.connect(_finish)
