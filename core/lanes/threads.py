"""What only a GPU has: threads in blocks, which share a small memory. There each thread has its own scalars, too."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from banditgrid.core.lanes.flow import parameters_of, routine, span, when
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import F64, I64, U32, Operand, Value, nvvm, of, where, writing

WARP = 32
_SHARED_SPACE = 3


@contextmanager
def kernel(module: Any, name: str, arguments: type) -> Iterator[None]:
    """Write a routine that the host launches with this named tuple."""
    with routine(module, name, *parameters_of(arguments)):
        writing.get().builder.function.calling_convention = "ptx_kernel"
        yield


def inline(name: str, arguments: tuple[Any, ...]) -> None:
    """Run the module's routine of that name here. Its areas are given as LLVM's pointers."""
    builder = writing.get().builder
    function = builder.module.globals[name]
    function.linkage = "internal"
    function.attributes.add("alwaysinline")
    for parameter in function.args:
        parameter.attributes.discard("noalias")  # it would hold for one call alone, and keep loads inside loops
    builder.call(function, [one.code if isinstance(one, Value) else one for one in arguments])


@dataclass(frozen=True, eq=False)
class Shared(Array):
    """So many elements that all threads of a block see."""

    count: int = 0

    def base(self) -> Any:
        builder = writing.get().builder
        if self.area not in builder.module.globals:
            made = ir.GlobalVariable(builder.module, self.kind.type(), self.area, _SHARED_SPACE)
            made.value_type = ir.ArrayType(self.kind.type(), self.count)
            made.linkage, made.initializer = "internal", made.value_type(ir.Undefined)
            made.type = ir.PointerType(addrspace=_SHARED_SPACE)
        return builder.addrspacecast(builder.module.globals[self.area], ir.PointerType())


def _register(name: str) -> Value:
    return nvvm(f"read.ptx.sreg.{name}.x", U32)


def thread() -> Value:
    """Its number in its block."""
    return _register("tid")


def block_size() -> Value:
    return _register("ntid")


def block() -> Value:
    return _register("ctaid")


def each_of_block(count: Operand) -> Iterator[Value]:
    """A loop over indices that the launch's blocks share out."""
    return span(block(), count, _register("nctaid"))


def own_index() -> Value:
    """The thread's number in the whole launch."""
    return block().to(I64) * block_size() + thread()


def barrier() -> None:
    """Wait for the block's other threads."""
    nvvm("barrier.cta.sync.aligned.all", None, of(0, U32))


def leave_if_set(flags: Array) -> None:
    """End the thread if the first of `flags` has been set, by the host or by any thread."""
    builder = writing.get().builder
    signature = ir.FunctionType(I64.type(), [ir.PointerType()])
    flag = builder.asm(signature, "ld.volatile.u64 $0, [$1];", "=l,l", [flags.address(0)], side_effect=True)
    with when(Value(flag, I64) != 0, likely=False):
        builder.ret_void()


def sum_among(count: int, value: Value) -> Value:
    """Of each `count` neighbouring threads, by halves like `Value.sum`. All threads of the warp must come here."""
    present, total = where(block_size() < WARP, (of(1, U32) << block_size()) - 1, 2**WARP - 1), value.to(F64).lane(0)
    while count := count // 2:
        bits = total.reinterpreted()
        low, high = (
            nvvm("shfl.sync.bfly.i32", U32, present, word.to(U32), of(count, U32), of(WARP - 1, U32))
            for word in (bits, bits >> 32)
        )
        total += ((high.to(I64) << 32) | low).reinterpreted()
    return total


def equal_in_warp(value: Value) -> Value:
    """A bit for each thread of a whole warp that has this thread's 64-bit `value`."""
    return nvvm("match.any.sync.i64", U32, of(2**WARP - 1, U32), value)


def add_atomically(array: Array, index: Operand, amount: Value) -> Value:
    """Returns what was there."""
    operation = "fadd" if array.kind == F64 else "add"
    old = writing.get().builder.atomic_rmw(operation, array.address(index), amount.to(array.kind).code, "monotonic")
    return Value(old, array.kind)


def set_if_zero(array: Array, index: Operand, value: Value) -> Value:
    """Atomically. Returns what was there."""
    builder = writing.get().builder
    outcome = builder.cmpxchg(array.address(index), array.kind.type()(0), value.code, "monotonic", "monotonic")
    return Value(builder.extract_value(outcome, 0), array.kind)
