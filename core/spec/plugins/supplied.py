"""Policies that need no install: classes that this process's user has defined, imported, or loaded from a file.

Only this process can play them. Nothing here reads code from a spec, a store or a network.
"""

import linecache
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from banditgrid.core.errors import SpecError
from banditgrid.core.version import supplied_among

if TYPE_CHECKING:
    from banditgrid.core.spec.plugins.snapshot import Snapshot

latest: dict[str, Any] = {}
"""The class that was last defined under each name."""
loaded_files: dict[Path, None] = {}
"""In order."""

_files: WeakKeyDictionary[type, str] = WeakKeyDictionary()
_snapshots: dict[str, "Snapshot"] = {}
_pinned: ContextVar[Mapping[str, str] | None] = ContextVar("pinned", default=None)


def define(policy: type, name: str | None) -> None:
    """Call it as a class is made. One without a `name` of its own can only be a base."""
    frames = (frame for frame, _ in traceback.walk_stack(None))
    if own := next((frame for frame in frames if frame.f_globals.get("__name__") == policy.__module__), None):
        _files[policy] = own.f_code.co_filename
    if name is not None:
        latest[name] = policy


@contextmanager
def undefined() -> Iterator[None]:
    """For importing an installed plug-in, whose classes are not the user's."""
    before = set(latest)
    try:
        yield
    finally:
        for name in set(latest) - before:
            del latest[name]


def files_of(policy: type) -> list[str]:
    """Where it and its bases were defined, which for a notebook is a cell."""
    return [_files[base] for base in policy.__mro__ if base in _files]


def is_unimportable(policy: type) -> bool:
    """It comes from a notebook, a script or a loaded file, so no other process can have it."""
    return policy.__module__ == "__main__" or policy.__module__.startswith("<")


def load_policy(path: str | os.PathLike[str]) -> list[str]:
    """Run a Python file, so that specs in this process can use the policies that it defines. Returns their names."""
    file = Path(path).expanduser().resolve()
    try:
        source = file.read_bytes()
    except OSError as error:
        raise SpecError.at((), f"{path} cannot be read: {error.strerror}") from None
    # Not an import, which would keep the first version, or take another module's name.
    module = sys.modules[f"<{file.stem}>"] = ModuleType(f"<{file.stem}>")
    module.__file__, before = str(file), dict(latest)
    linecache.checkcache(str(file))
    sys.path.append(str(file.parent))
    try:
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{path}:{lines[-1]}" if lines else path
        raise SpecError.at((), f"{place}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(str(file.parent))
    held = [one for one in vars(module).values() if isinstance(one, type)]
    if not (names := [name for name, one in latest.items() if one is not before.get(name) or one in held]):
        raise SpecError.at((), f'{path} defines no policy: a subclass of Policy with a field `policy: Literal["name"]`')
    loaded_files[file] = None
    return names


def name_of(policy: type) -> str:
    """Of a class that stands in a spec in place of its name."""
    if name := next((name for name, one in latest.items() if one is policy), None):
        return name
    fault = 'needs a field `policy: Literal["name"]` of its own, and must be the last one defined with that name'
    raise SpecError.at((), f"the class {policy.__name__} {fault}")


def stays_here(agent: int, name: str) -> SpecError:
    fault = f"the policy {name!r} is defined in this process, and no code is sent to a server or its workers"
    return SpecError.at(
        ("agents", agent, "policy"), f"{fault}: run it on this machine, or install it there as a plug-in"
    )


def snapshot_of(policy: type) -> "Snapshot":
    """The class as it stands now. Experiments find it by its fingerprint for as long as the process lives."""
    from banditgrid.core.spec.plugins.snapshot import Snapshot  # which needs NumPy, unlike a client of a server

    if (snapshot := vars(policy).get("__snapshot__")) is None:
        snapshot = Snapshot(policy, files_of(policy))
        snapshot.policy.__snapshot__ = _snapshots[snapshot.fingerprint] = snapshot
    return snapshot


def missing(needs: Mapping[str, str]) -> str | None:
    """Why this process lacks the supplied policies among an experiment's fingerprints, if it does."""
    for name, fingerprint in supplied_among(needs).items():
        if fingerprint not in _snapshots:
            if name not in latest:
                return f"its policy {name!r} is not installed: define the class again, or give its file with --policy"
            if snapshot_of(latest[name]).fingerprint != fingerprint:
                return f"the source of its policy {name!r} has changed since it was submitted"
    return None


@contextmanager
def pinned(needs: Mapping[str, str]) -> Iterator[None]:
    """In here, a spec gets the very classes that an experiment was submitted with, and no later ones."""
    if reason := missing(needs):
        raise SpecError.at((), reason)
    token = _pinned.set(needs)
    try:
        yield
    finally:
        _pinned.reset(token)


def in_use() -> dict[str, Any]:
    """The classes that a spec's names stand for."""
    needs = _pinned.get() or {}
    newest = {name: policy for name, policy in list(latest.items()) if name not in needs}
    return newest | {name: _snapshots[one].policy for name, one in supplied_among(needs).items()}
