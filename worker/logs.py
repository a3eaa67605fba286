"""What `serve` and `worker` write to stderr."""

import logging
import threading

from cachetools import TTLCache


def start_logging(**_: object) -> None:
    """Our own messages and everybody's warnings. Lines about work carry `experiment=ID` and `chunk=ID`."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("banditgrid").setLevel(logging.INFO)


def unrepeating_log(name: str) -> logging.Logger:
    """A fault that is met several times a second is told every half minute."""
    told: TTLCache[str, bool] = TTLCache(100, ttl=30)
    telling = threading.Lock()

    def is_new(record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING:
            return True
        with telling:
            return (message := record.getMessage()) not in told and told.setdefault(message, True)

    log = logging.getLogger(name)
    log.addFilter(is_new)
    return log
