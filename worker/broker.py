"""Chunks sent to Celery workers through Redis, which holds nothing that the database cannot replace."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from celery import Celery
from kombu.exceptions import KombuError
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from banditgrid.core.errors import SettingsError
from banditgrid.redis_url import TLS_FILES, RedisAddress
from banditgrid.store.workers import WorkerInfo
from banditgrid.worker.transport import Listener, TransportDown

TASK = "banditgrid.play"
_QUEUES = "banditgrid.chunks."
_ANNOUNCEMENTS = "banditgrid.announcements"
_TIMEOUT_SECONDS = 2.0


def queue_for(worker: WorkerInfo) -> str:
    """Workers share a queue only if they give the same bits for the same policies, and suit chunks of one size."""
    kind = json.dumps([worker.engine_version, worker.policies, worker.device, worker.threads], sort_keys=True)
    return _QUEUES + hashlib.sha256(kind.encode()).hexdigest()[:12]


def make_app(address: RedisAddress) -> Celery:
    for option in TLS_FILES:
        if option in address.tls and not os.access(str(address.tls[option]), os.R_OK):
            raise SettingsError(f"the file that BANDITGRID_BROKER_URL gives as {option} is missing or cannot be read")
    host = f"[{address.host}]" if ":" in address.host else address.host
    url = f"redis://{host}:{address.port}/{address.database}"
    app = Celery("banditgrid", set_as_current=False)
    app.conf.update(
        broker_read_url=url,  # unlike broker_url, these two are not overridden by another project's CELERY_BROKER_URL
        broker_write_url=url,
        broker_user=address.user,
        broker_password=address.password,
        broker_use_ssl=address.tls,
        broker_transport_options={
            "socket_timeout": _TIMEOUT_SECONDS,
            "socket_connect_timeout": _TIMEOUT_SECONDS,
            "socket_keepalive": True,
            "max_retries": 0,
            # Leases do that job. And an ack that meets a Redis outage would stop its worker for good.
            "ack_emulation": False,
        },
        task_publish_retry=False,
        task_ignore_result=True,
        accept_content=["json"],
    )
    return app


class Broker:
    def __init__(self, url: str) -> None:
        address = RedisAddress.parse(url)
        self._app = make_app(address)
        self._connection = self._app.connection_for_write()  # kombu's pools ignore TLS options, and outlive us
        self._redis = Redis(
            address.host,
            address.port,
            address.database,
            username=address.user,
            password=address.password,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1),
            ssl=bool(address.tls),
            **address.tls,
        )
        self._closed = threading.Event()

    def listen(self, listener: Listener) -> None:
        threading.Thread(target=self._listen, args=[listener], name="banditgrid-announcements", daemon=True).start()

    def _listen(self, listener: Listener) -> None:
        while not self._closed.is_set():
            try:
                with self._redis.pubsub(ignore_subscribe_messages=True) as channel:
                    channel.subscribe(_ANNOUNCEMENTS)
                    while not self._closed.is_set():
                        if message := channel.get_message(timeout=1.0):
                            listener(message["data"].decode(errors="replace") or None)
            except (RedisError, OSError):
                self._closed.wait(0.5)  # the scheduler, which meets the same fault, logs it

    def reachable(self, live: Sequence[WorkerInfo]) -> Sequence[WorkerInfo]:
        return [worker for worker in live if worker.queue.startswith(_QUEUES)]

    def send(self, queue: str, chunk: int) -> None:
        with _faults():
            self._app.send_task(TASK, [chunk], queue=queue, connection=self._connection)

    def backlog(self, queue: str) -> int:
        with _faults():
            return int(self._redis.llen(queue))

    def announce(self, ended: str | None) -> None:
        with suppress(RedisError, OSError):  # listeners also poll
            self._redis.publish(_ANNOUNCEMENTS, ended or "")

    def close(self) -> None:
        self._closed.set()
        self._connection.release()
        self._app.close()


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except (KombuError, RedisError, OSError) as error:
        raise TransportDown(f"Redis is unavailable: {error}") from None
