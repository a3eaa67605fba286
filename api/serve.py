"""Running the API as a process."""

import gc
import logging
import os
import signal
import socket
import sys

import uvicorn

from banditgrid.api.app import create_app
from banditgrid.api.guards import is_loopback
from banditgrid.core.errors import BanditgridError
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from banditgrid.worker.logs import start_logging

_SHUTDOWN_SECONDS = 5  # for downloads to finish


class Server(uvicorn.Server):
    def __init__(self, service: Service, host: str, port: int) -> None:
        self._app = create_app(service)
        config = uvicorn.Config(
            self._app, host, port, ws="none", log_config=None, timeout_graceful_shutdown=_SHUTDOWN_SECONDS
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.state.watcher.release()  # or waiting clients would hold the shutdown up
        await super().shutdown(sockets)


def serve(host: str, port: int) -> None:
    """Serve until interrupted, with the settings of the environment."""
    settings = Settings()
    if not settings.token and not is_loopback(host):
        raise BanditgridError(f"{host!r} is not a loopback address; set BANDITGRID_TOKEN to serve other machines")
    # A request takes the interpreter's lock dozens of times, and during an export would wait 5 ms for it each time.
    sys.setswitchinterval(0.0005)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps what each thread has ever used
    # uvicorn raises the signal again once it has stopped, which would end the process before chunks are handed back.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    start_logging()
    logging.getLogger("uvicorn").setLevel(logging.INFO)
    with Service(settings) as service:
        service.serve()
        server = Server(service, host, port)
        gc.freeze()  # or each full collection would stall all requests while it walks the imported modules
        server.run()
