"""The errors that banditgrid raises on purpose."""

from collections.abc import Iterable
from typing import NamedTuple

Location = tuple[str | int, ...]


def json_pointer(location: Location) -> str:
    """By RFC 6901."""
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in location)


class BanditgridError(Exception):
    """An error whose message is written for the user."""


class Problem(NamedTuple):
    pointer: str
    detail: str

    @classmethod
    def at(cls, location: Location, detail: str) -> "Problem":
        return cls(json_pointer(location), detail)

    def __str__(self) -> str:
        return f"{self.pointer}: {self.detail}" if self.pointer else self.detail


class SpecError(BanditgridError, ValueError):
    """A spec that cannot run, with each fault and its place."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))

    def __reduce__(self) -> tuple[object, ...]:
        """So that it comes back whole from a user's pool of processes."""
        return type(self), (self.problems,), {"args": self.args}

    @classmethod
    def at(cls, location: Location, detail: str) -> "SpecError":
        return cls([Problem.at(location, detail)])


class DataError(BanditgridError, ValueError):
    """A user's table that cannot be read."""


class SettingsError(BanditgridError):
    """An environment variable has a value that cannot be used."""


class QueryError(BanditgridError, ValueError):
    """A request for results that the experiment cannot answer."""


class SimulationError(BanditgridError):
    """A fault that the spec itself causes, such as a formula that gives NaN. Trying again cannot help."""


class Stopped(BanditgridError):
    """Work was abandoned because its `Control` was told to stop."""


class DeviceError(BanditgridError):
    """A GPU cannot be used. That is no fault of the work, which another device can do."""


class OutOfDeviceMemory(DeviceError):
    pass
