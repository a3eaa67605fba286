"""What `serve` and `worker` write to stderr."""

import logging


def start_logging(**_: object) -> None:
    """Our own messages and everybody's warnings. Lines about work carry `experiment=ID` and `chunk=ID`."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("banditgrid").setLevel(logging.INFO)
