"""Machine code kept on disk, so that a machine compiles each thing once. No result depends on the folder's state."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from banditgrid.core import machine
from banditgrid.core.pool import uncut

KEPT_ON_DISK = 1_000

log = logging.getLogger(__name__)


def kept(recipe: object, make: Callable[[], bytes], suffix: str = ".kernel") -> bytes:
    """What `make` gives, which the `repr` of `recipe` must decide entirely.

    A file starts with a checksum of its recipe and its code, so one that is damaged or half written is never run.
    """
    key = hashlib.sha256(repr(recipe).encode())
    path = machine.cache() / (key.hexdigest() + suffix)
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(key.digest() + stored[32:]).digest():
            with suppress(OSError):  # a read-only folder still serves
                path.touch()
            return stored[32:]
    code = make()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # whoever can write here can run code as us
        with uncut:
            path.unlink(missing_ok=True)
            path.write_bytes(hashlib.sha256(key.digest() + code).digest() + code)
    except OSError as error:
        _warn_once(path.parent, error.strerror)
    with suppress(OSError):  # another process is trimming too
        for old in sorted(path.parent.glob(f"*{suffix}"), key=lambda each: each.stat().st_mtime)[:-KEPT_ON_DISK]:
            old.unlink()
    return code


@cache
def _warn_once(folder: Path, cause: str) -> None:
    remedy = "set BANDITGRID_CACHE to a folder that you can write to"
    log.warning("compiled code cannot be kept in %s (%s), so each process compiles anew; %s", folder, cause, remedy)
