"""Questions about written code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from llvmlite import ir

from banditgrid.core.lanes.values import Value, writing


@contextmanager
def draft() -> Iterator[None]:
    """What is written in here is thrown away. It serves to learn the length of some code, or the kind of its result."""
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), []), "draft")
    token = writing.set(replace(writing.get(), builder=ir.IRBuilder(function.append_basic_block())))
    try:
        yield
    finally:
        writing.reset(token)


def _instructions() -> Iterator[Any]:
    return (instruction for block in writing.get().builder.function.blocks for instruction in block.instructions)


def uses(value: Value) -> int:
    return sum(operand is value.code for instruction in _instructions() for operand in instruction.operands)


def measured(write: Callable[[], Value]) -> tuple[Value, int]:
    """What `write` gives, and how many vector operations it has written for that or for memory."""
    before = set(map(id, _instructions()))
    result = write()
    needed, count = {id(result.code)}, 0
    for instruction in reversed([one for one in _instructions() if id(one) not in before]):
        if id(instruction) in needed or isinstance(instruction.type, ir.VoidType):
            needed.update(map(id, instruction.operands))
            spreads = isinstance(instruction, ir.InsertElement | ir.ShuffleVector)
            count += isinstance(instruction.type, ir.VectorType) and not spreads
    return result, count


def readers(values: Sequence[Value]) -> list[Any]:
    """The instructions that do more with these values than pass them on, by `where` or in a `Variable`."""
    carriers, count = {id(value.code) for value in values}, 0
    while count < (count := len(carriers)):
        found = []
        for instruction in _instructions():
            if any(id(operand) in carriers for operand in instruction.operands):
                if isinstance(instruction, ir.SelectInstr | ir.LoadInstr):
                    carriers.add(id(instruction))
                elif isinstance(instruction, ir.StoreInstr) and isinstance(instruction.operands[1], ir.AllocaInstr):
                    carriers.add(id(instruction.operands[1]))
                else:
                    found.append(instruction)
    return found if values else []


def redefine(value: Value, compute: Callable[[], Value]) -> None:
    """What has used `value` uses the result of `compute` instead, which must not branch."""
    builder = writing.get().builder
    with builder.goto_block(value.code.parent):
        builder.position_after(value.code)
        replacement = compute()
    for instruction in _instructions():
        instruction.replace_usage(value.code, replacement.code)
