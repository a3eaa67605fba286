"""Routines, variables, branches and loops. All lanes of a value take a branch together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, TypeAlias

from llvmlite import ir

from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import BOOL, I64, Kind, Operand, Routine, Value, of, writing

Address: TypeAlias = Annotated[int, "address"]


def parameters_of(arguments: type) -> tuple[list[str], list[str]]:
    """The areas and the scalars of a routine that takes this named tuple, whose addresses come first."""
    fields = arguments.__annotations__
    areas = [name for name, kind in fields.items() if kind == Address]
    return areas, list(fields)[len(areas) :]


@contextmanager
def routine(module: Any, name: str, areas: Sequence[str], scalars: Sequence[str]) -> Iterator[None]:
    """Write a C function of pointers to `areas`, which must not overlap, and then of 64-bit `scalars`."""
    signature = ir.FunctionType(ir.VoidType(), [ir.PointerType()] * len(areas) + [I64.type()] * len(scalars))
    function = ir.Function(module, signature, name)
    function.attributes.add("nounwind")
    if not target().gpu:
        function.attributes.alignstack = 64  # or spilled vectors would straddle cache lines
    for pointer in function.args[: len(areas)]:
        pointer.add_attribute("noalias")
    builder = ir.IRBuilder(function.append_basic_block())
    body = function.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    token = writing.set(Routine(builder, dict(zip([*areas, *scalars], function.args, strict=True))))
    try:
        yield
    finally:
        writing.reset(token)
    builder.ret_void()


def readable(module: Any, name: str, area: int, size: int) -> None:
    """Promise that so many bytes of a routine's area exist. LLVM can then hoist their loads out of branches."""
    attributes = module.get_global(name).args[area].attributes
    attributes.dereferenceable, attributes.align = size, I64.size


def instructions() -> int:
    """How many have been written to the present routine."""
    return sum(len(block.instructions) for block in writing.get().builder.function.blocks)


def argument(name: str) -> Value:
    return Value(writing.get().arguments[name], I64)


@contextmanager
def shifted(**amounts: Value) -> Iterator[None]:
    """In here, these arguments are larger by these amounts: for an area, in bytes. A new name starts from 0."""
    builder, arguments = writing.get().builder, dict(writing.get().arguments)
    for name, amount in amounts.items():
        if name not in arguments:
            arguments[name] = amount.code
        elif isinstance(arguments[name].type, ir.PointerType):
            arguments[name] = builder.gep(arguments[name], [amount.code], True, source_etype=ir.IntType(8))
        else:
            arguments[name] = builder.add(arguments[name], amount.code)
    token = writing.set(Routine(builder, arguments))
    yield
    writing.reset(token)


def add_local_area(name: str, size: int) -> None:
    """Bytes that last for this call. They become registers if they are only read at fixed places."""
    builder = writing.get().builder
    with builder.goto_entry_block():
        area = writing.get().arguments[name] = builder.alloca(ir.ArrayType(ir.IntType(8), size))
    area.align, area.type = 8 if target().gpu else 64, ir.PointerType()


class Variable:
    """A value that a loop or a branch can change."""

    def __init__(self, initial: Value) -> None:
        self._kind, self._lanes = initial.kind, initial.lanes
        builder = writing.get().builder
        with builder.goto_entry_block():
            self._place = builder.alloca(initial.code.type)
        self.value = initial

    @classmethod
    def in_lanes(cls, initial: Operand, kind: Kind) -> "Variable":
        return cls(of(initial, kind).spread())

    @property
    def value(self) -> Value:
        return Value(writing.get().builder.load(self._place, typ=self._kind.type(self._lanes)), self._kind)

    @value.setter
    def value(self, value: Value) -> None:
        value = value.to(self._kind)
        writing.get().builder.store((value.spread() if self._lanes else value).code, self._place)


@contextmanager
def when(condition: Value, *, likely: bool | None = None) -> Iterator[None]:
    """Run the body if `condition` holds in any lane."""
    with writing.get().builder.if_then(condition.any().code, likely):
        yield


@contextmanager
def repeat_while(condition: Callable[[], Value]) -> Iterator[None]:
    """Run the body for as long as `condition` holds in any lane."""
    builder = writing.get().builder
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(condition().any().code, body, end)
    builder.position_at_end(body)
    yield
    builder.branch(test)
    builder.position_at_end(end)


@contextmanager
def times(count: Value) -> Iterator[Value]:
    """Run the body for each index below `count`, which is at least 1. What it computes alike is hoisted out."""
    index, again = Variable(of(0, I64)), Variable(of(True, BOOL))
    with repeat_while(lambda: again.value):
        yield index.value
        index.value += 1
        again.value = index.value < count


def span(first: Operand, stop: Operand, step: Operand = 1) -> Iterator[Value]:
    """The kernel's `range`: the body of a `for` over it is written once, and runs for each index."""
    index = Variable(of(first, I64))
    with repeat_while(lambda: index.value < of(stop, I64)):
        yield index.value
        index.value += step
