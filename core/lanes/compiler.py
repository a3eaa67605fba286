"""Machine code for written routines: compiled once per machine, and kept within bounds.

Routines go to numba's code generator, llvmlite, directly, because numba itself never frees a compiled function and
every formula that a user sends is a new one.
"""

import os
import weakref
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from banditgrid.core.lanes.cache import kept
from banditgrid.core.lanes.target import Target

KEPT_IN_MEMORY = 64


class Compiled:
    """Loaded machine code, which is freed with this object."""

    def __init__(self, code: bytes) -> None:
        self._context = llvm.create_context()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", self._context), _machine(host()))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        # The engine goes before the context that it lives in. At exit, the modules that closing needs may be gone.
        weakref.finalize(self, lambda engine, _: engine.close(), self._engine, self._context).atexit = False

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))


@cache
def host() -> Target:
    """This CPU, unless NUMBA_CPU_NAME and NUMBA_CPU_FEATURES name another, as they do for numba."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    model = llvm.get_host_cpu_name() if name.startswith(("generic", "x86-64")) else name
    return Target(llvm.get_process_triple(), name, os.environ.get("NUMBA_CPU_FEATURES", features), model)


def _machine(target: Target) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    family = llvm.Target.from_triple(target.triple)
    options = {"codemodel": "default"} if target.gpu else {"jit": True}
    return family.create_target_machine(target.cpu, target.features, opt=3, **options)


def translated(source: str, target: Target, assembly: bool = False) -> bytes:
    """LLVM `source` as optimised object code, or as assembly. A GPU's is always PTX."""
    translator = _machine(target)
    with llvm.create_context() as context, llvm.parse_assembly(source, context) as module:
        module.triple, module.data_layout = translator.triple, str(translator.target_data)
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
        passes = llvm.create_pass_builder(translator, tuning)
        passes.getModulePassManager().run(module, passes)
        if target.masks_stores or not target.has("avx2"):
            return _emitted(module, translator, assembly, target.gpu)
        # LLVM would make a masked store of any select that is stored where it came from, unless that is volatile.
        with llvm.parse_assembly(str(module).replace("  store <", "  store volatile <"), context) as blending:
            return _emitted(blending, translator, assembly, target.gpu)


def _emitted(module: Any, translator: Any, assembly: bool, ptx: bool) -> bytes:
    if assembly or ptx:
        translator.set_asm_verbosity(assembly)
        return str(translator.emit_assembly(module)).encode()
    return bytes(translator.emit_object(module))


def cached(source: str, target: Target) -> bytes:
    recipe = llvmlite.__version__, Path(__file__).read_bytes(), target, source
    return kept(recipe, lambda: translated(source, target))


@lru_cache(KEPT_IN_MEMORY)
def compiled(source: str) -> Compiled:
    return Compiled(cached(source, host()))
