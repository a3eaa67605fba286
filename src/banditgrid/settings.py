"""How one process is set up. Each field is read from BANDITGRID_<FIELD>."""

import math
import os
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from banditgrid.core import machine
from banditgrid.core.errors import BanditgridError
from banditgrid.core.spec.limits import Limits

_REDIS_URL = re.compile(r"rediss?://([^@/?#\[\]]*@)?([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\d*)?(\?[^@]*)?")


class SettingsError(BanditgridError):
    """An environment variable has a value that cannot be used."""


@dataclass(frozen=True)
class Settings:
    home: Path = field(default_factory=machine.home)
    database_url: str | None = field(default=None, repr=False)
    broker_url: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    threads: int = field(default_factory=machine.usable_cores)
    lease_seconds: float = 0.0
    chunk_seconds: float = 1.0
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        if not self.lease_seconds:  # embedded, no network can delay a renewal, and a user waits to resume after a kill
            object.__setattr__(self, "lease_seconds", 12.0 if self.broker_url else 4.0)
        if self.broker_url and not _REDIS_URL.fullmatch(self.broker_url):  # a library's complaint could quote it
            raise SettingsError(
                "BANDITGRID_BROKER_URL must look like redis://:PASSWORD@HOST:6379/0, "
                "with any @ / ? # or bracket in the password percent-encoded"
            )

    @classmethod
    def from_environment(cls) -> "Settings":
        """An empty variable counts as unset."""
        given: dict[str, Any] = {
            "database_url": _text("DATABASE_URL"),
            "broker_url": _text("BROKER_URL"),
            "token": _text("TOKEN"),
            "threads": _whole("THREADS"),
            "lease_seconds": _positive("LEASE_SECONDS"),
            "chunk_seconds": _positive("CHUNK_SECONDS"),
        }
        limits = {limit.name: _whole(f"MAX_{limit.name.upper()}") for limit in fields(Limits)}
        return cls(**_those_set(given), limits=Limits(**_those_set(limits)))

    @property
    def beat_seconds(self) -> float:
        """How often a worker renews its leases, and so how soon it learns of a cancel."""
        return min(1.0, self.lease_seconds / 6)


def _those_set(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _text(name: str) -> str | None:
    return os.environ.get(f"BANDITGRID_{name}", "").strip() or None


def _positive(name: str) -> float | None:
    if (text := _text(name)) is None:
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise SettingsError(f"BANDITGRID_{name} must be a number above 0, not {text!r}")
    return number


def _whole(name: str) -> int | None:
    if (number := _positive(name)) is None:
        return None
    if not number.is_integer():
        raise SettingsError(f"BANDITGRID_{name} must be a whole number, not {number}")
    return int(number)
