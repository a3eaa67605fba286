"""A copy of a policy's class that later edits cannot reach, with a fingerprint of all that decides what it does.

A policy's methods run whenever a kernel is written, long after the notebook has gone on to redefine the constants and
functions that they name. So each function of the author's is copied with its own copy of those.
"""

import copy
import dis
import hashlib
import linecache
import sys
from collections.abc import Collection, Iterator
from enum import Enum
from functools import partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from banditgrid.core.version import SUPPLIED

_LONGEST_CONSTANT = 2_000  # characters that are kept with the source
_LIBRARIES = {"banditgrid", *sys.stdlib_module_names} - {"__main__"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_MACHINERY = ("_abc_impl", "model_config")


class Snapshot:
    def __init__(self, policy: type, files: Collection[str]) -> None:
        """`files` are where it and its bases were defined."""
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._own_module, self._hash = policy.__module__, hashlib.sha256()
        self._files = dict.fromkeys(files)
        self._constants: dict[str, str] = {}
        self.policy: Any = self._copy(policy)
        self.fingerprint = SUPPLIED + self._hash.hexdigest()[:16]
        self.sources = self._sources()
        """By module. A notebook's cells are joined, after the values that its constants had."""

    def _sources(self) -> dict[str, str]:
        sources: dict[str, str] = {}
        for file in self._files:
            linecache.checkcache(file)
            if text := "".join(linecache.getlines(file)):
                module = Path(file).stem if Path(file).is_file() else "__main__"
                sources[module] = f"{sources[module]}\n\n{text}" if module in sources else text
        if self._constants:
            values = "".join(f"# {name} = {value}\n" for name, value in self._constants.items())
            sources["__main__"] = f"# When it was submitted:\n{values}\n{sources.get('__main__', '')}"
        return sources

    def _is_authored(self, module: str | None) -> bool:
        """It is neither banditgrid, nor Python's own, nor an installed library."""
        file = Path(getattr(sys.modules.get(str(module)), "__file__", None) or "")
        is_library = str(module).partition(".")[0] in _LIBRARIES or not _LIBRARY_FOLDERS.isdisjoint(file.parts)
        return module == self._own_module or not is_library

    def _note(self, *facts: object) -> None:
        self._hash.update(repr(facts).encode(errors="replace"))

    def _remember(self, value: object, copied: Any) -> Any:
        """Before its parts are copied, which may lead back to it. The original is held so that its id stays its own."""
        self._copies[id(value)] = value, copied
        return copied

    def _copy(self, value: Any, names: Collection[str] = ()) -> Any:
        """Of a module, only `names` are taken."""
        if id(value) in self._copies:
            self._note(list(self._copies).index(id(value)))
            return self._copies[id(value)][1]
        self._note(type(value).__name__)
        match value:
            case FunctionType() if self._is_authored(value.__globals__.get("__name__")):
                return self._function(value)
            case type() if self._is_authored(value.__module__) and not issubclass(value, Enum):
                return self._class(value)
            case ModuleType() if self._is_authored(value.__name__):
                used = [name for name in names if name in vars(value)]
                return SimpleNamespace(
                    **{name: self._copy(vars(value)[name], set(names) - {name}) for name in sorted(used)}
                )
            case staticmethod() | classmethod():
                return type(value)(self._copy(value.__func__))
            case property():
                return value.getter(self._copy(value.fget))
            case partial():
                return partial(self._copy(value.func), *self._copy(value.args), **self._copy(value.keywords))
        return self._data(value)

    def _data(self, value: Any) -> Any:
        if isinstance(value, dict | list):
            copied = self._remember(value, copy.copy(value))
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                self._note(key)
                copied[key] = self._copy(value[key])
            return copied
        if type(value) in (tuple, set, frozenset):
            return type(value)(map(self._copy, value if isinstance(value, tuple) else sorted(value, key=repr)))
        if isinstance(value, type | ModuleType) or (callable(value) and hasattr(value, "__name__")):
            self._note(getattr(value, "__module__", None), value.__name__)
            self._copy(getattr(value, "__wrapped__", None))  # only for the fingerprint
            return value
        if hasattr(value, "__array__"):
            self._note(np.asarray(value).tolist())
            return copy.deepcopy(value)
        is_record = isinstance(value, SimpleNamespace) or self._is_authored(type(value).__module__)
        if is_record and hasattr(value, "__dict__") and not isinstance(value, Enum):
            copied = self._remember(value, copy.copy(value))
            self._copy(type(value))
            vars(copied).update(self._copy(vars(value)))
            return copied
        self._note(value)
        return value

    def _function(self, function: FunctionType) -> FunctionType:
        code, everywhere = function.__code__, function.__globals__
        namespace = {"__name__": everywhere.get("__name__"), "__package__": everywhere.get("__package__")}
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        closure = {name: cell if name == "__class__" else CellType() for name, cell in cells.items()}
        copied: FunctionType = self._remember(function, FunctionType(code, namespace, closure=tuple(closure.values())))
        copied.__defaults__, copied.__kwdefaults__ = self._copy((function.__defaults__, function.__kwdefaults__))
        self._files[code.co_filename] = None

        instructions = list(_instructions(code))
        self._note([(one.opname, _operand(one.argval)) for one in instructions])
        attributes = {one.argval for one in instructions if one.opcode in dis.hasname}
        for name in dict.fromkeys(one.argval for one in instructions if one.opname in ("LOAD_GLOBAL", "LOAD_NAME")):
            if name in everywhere:
                namespace[name] = self._named(name, everywhere[name], attributes, namespace)
        for name in sorted(cells.keys() - {"__class__"}):
            closure[name].cell_contents = self._named(name, cells[name].cell_contents, attributes, namespace)
        return copied

    def _named(self, name: str, value: object, attributes: Collection[str], namespace: dict[str, Any]) -> Any:
        if namespace["__name__"] == "__main__" and isinstance(
            value, float | int | str | list | tuple | dict | np.ndarray
        ):
            self._constants[name] = " ".join(repr(value)[:_LONGEST_CONSTANT].split("\n"))
        return self._copy(value, attributes)

    def _class(self, original: type) -> type:
        """A subclass with copies of its members. The copies of its bases come next in line, for `super()`."""
        bases = [self._copy(base) for base in original.__bases__ if self._is_authored(base.__module__)]
        copied: type = self._remember(
            original, type(original)(original.__name__, (original, *bases), {"__module__": original.__module__})
        )
        self._note([base.__qualname__ for base in original.__mro__])
        for name, field in getattr(original, "model_fields", {}).items():
            self._note(name, field.default)
        for name, member in vars(original).items():
            if isinstance(member, FunctionType) or not (name.startswith("__") or name in _MACHINERY):
                self._note(name)
                if (own := self._copy(member)) is not member:
                    setattr(copied, name, own)
        return copied


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions inside it."""
    for instruction in dis.get_instructions(code):
        yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)


def _operand(value: object) -> object:
    """As it reads in every process."""
    if isinstance(value, CodeType):
        return value.co_varnames
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value
