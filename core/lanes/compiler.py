"""Machine code for written routines: compiled once per machine, and kept within bounds.

Routines go to numba's code generator, llvmlite, directly, because numba itself never frees a compiled function and
every formula that a user sends is a new one.
"""

import hashlib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
from filelock import FileLock

from banditgrid.core import machine

KEPT_IN_MEMORY = 64
KEPT_ON_DISK = 1_000


class Compiled:
    """Loaded machine code, which is freed with this object."""

    def __init__(self, code: bytes) -> None:
        self._context = llvm.create_context()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", self._context), _target())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def __del__(self) -> None:
        self._engine.close()  # before the context that it lives in

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))


@cache
def _cpu() -> tuple[str, str]:
    """The name and features that numba compiles for, which NUMBA_CPU_NAME and NUMBA_CPU_FEATURES override."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    return name or llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten() if features is None else features


def has_feature(name: str) -> bool:
    return f"+{name}" in _cpu()[1].split(",")


def _target() -> Any:
    name, features = _cpu()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, jit=True)


def _optimised(source: str) -> bytes:
    target = _target()
    with llvm.create_context() as context, llvm.parse_assembly(source, context) as module:
        module.triple, module.data_layout = target.triple, str(target.target_data)
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
        passes = llvm.create_pass_builder(target, tuning)
        passes.getModulePassManager().run(module, passes)
        return bytes(target.emit_object(module))


@lru_cache(KEPT_IN_MEMORY)
def compiled(source: str) -> Compiled:
    """The code for LLVM `source`. Its file is named by all that decides its content, so it cannot be stale."""
    folder = machine.cache()
    path = folder / (hashlib.sha256(repr((llvmlite.__version__, _cpu(), source)).encode()).hexdigest() + ".kernel")
    with FileLock(folder / "kernels.lock"):
        # The checksum comes first, so a file that a crash cut short is compiled again, never run.
        stored = path.read_bytes() if path.exists() else b""
        checksum, code = stored[:32], stored[32:]
        if checksum != hashlib.sha256(code).digest():
            code = _optimised(source)
            path.write_bytes(hashlib.sha256(code).digest() + code)
            _trim(folder)
        path.touch()
    return Compiled(code)


def _trim(folder: Path) -> None:
    for path in sorted(folder.glob("*.kernel"), key=lambda path: path.stat().st_mtime)[:-KEPT_ON_DISK]:
        path.unlink()
