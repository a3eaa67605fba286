"""The code of a plug-in: its own module, and what that imports from beside it."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType


@cache
def sources_of(policy: type) -> dict[str, bytes]:
    """By module, its own first. Call it as soon as the policy is imported, since the files can be edited later."""
    own_module, found = sys.modules[policy.__module__], {}
    names = [base.__module__ for base in policy.__mro__]
    for name in names:  # which grows by what each one imports
        module = sys.modules.get(name)
        if name not in found and module and (module is own_module or _is_beside(module, own_module)):
            found[name] = Path(str(module.__file__)).read_bytes()
            names += _imports(module, found[name])
    return found


def fingerprint_of(policy: type) -> str:
    """A hash of its own module, followed by one of the others if there are any."""
    own, *others = sources_of(policy).values()
    hashes = [hashlib.sha256(source).hexdigest()[:16] for source in (own, b"\0".join(others))]
    return "".join(hashes) if others else hashes[0]


def _is_beside(module: ModuleType, own_module: ModuleType) -> bool:
    """In the same package, or in the same folder unless that is where all libraries are installed."""
    package, own_package = (sys.modules[one.__name__.partition(".")[0]] for one in (module, own_module))
    if not str(getattr(module, "__file__", "")).endswith(".py") or package.__name__ == "banditgrid":
        return False
    libraries = Path(sysconfig.get_path("purelib"))
    return package is own_package or _folder(package) == _folder(own_package) != libraries


def _folder(package: ModuleType) -> Path:
    """That holds a package or a single module."""
    return Path(next(iter(getattr(package, "__path__", None) or [str(package.__file__)]))).parent


def _imports(module: ModuleType, source: bytes) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)) if str(module.__file__).endswith(".py") else ():
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
