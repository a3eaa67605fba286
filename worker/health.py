"""A worker container's health check: `python -m banditgrid.worker.health` fails unless a worker here is live."""

import socket
import sys

from banditgrid.settings import Settings
from banditgrid.store.database import Database
from banditgrid.store.workers import Workers

if __name__ == "__main__":
    settings = Settings()
    live = Workers(Database(settings.database_url, settings.home)).live()
    sys.exit(0 if any(worker.host == socket.gethostname() for worker in live) else "no live worker on this host")
