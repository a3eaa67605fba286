"""A dataset's id is the SHA-256 of the file that was uploaded, so a client can tell whether a server has it."""

import hashlib
import re
from io import BufferedIOBase
from typing import IO, cast

from banditgrid.store.errors import NotFound


def dataset_id(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()


def checked_dataset_id(id: str) -> str:
    """Other text names no dataset, and some of it cannot be sent to Postgres or put in an address."""
    if not re.fullmatch("[0-9a-f]{64}", id):
        raise NotFound.dataset(id)
    return id
