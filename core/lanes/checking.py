"""Catches what LLVM would refuse as it is written, while the line that wrote it is still known."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from llvmlite import ir

from banditgrid.core.lanes.values import BOOL, writing

_OF_REALS = ("llvm.sqrt", "llvm.floor", "llvm.fabs", "llvm.fma")

NOT_A_CONDITION = "a condition is needed here, such as `x > 0`, not a number"
_OUT_OF_REACH = (
    "it uses a value that does not exist here. Carry a value out of `when` or a loop in a Variable, and use neither "
    "the step (`t`, `log_t`) nor a value made elsewhere in `keep`"
)


@contextmanager
def checking() -> Iterator[None]:
    """In here, a misused value raises TypeError."""
    routine = writing.get()
    token = writing.set(replace(routine, builder=_CheckingBuilder(routine.builder)))
    try:
        yield
    finally:
        writing.reset(token)


class _CheckingBuilder:
    def __init__(self, builder: Any) -> None:
        self._builder, self._always_before = builder, cache(_always_before)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._builder, name)

        def checked(*arguments: Any, **options: Any) -> Any:
            operands = [one for some in arguments for one in (some if isinstance(some, list) else [some])]
            if name != "position_after" and not all(map(self._within_reach, operands)):
                raise TypeError(_OUT_OF_REACH)
            if name == "select" and _element(arguments[0].type) != BOOL.type():
                raise TypeError(NOT_A_CONDITION)
            of_reals = name == "call" and arguments[0].name.startswith(_OF_REALS)
            if of_reals and isinstance(_element(arguments[1][0].type), ir.IntType):
                raise TypeError("this function takes a real number; convert a whole one with .to(agent.kind)")
            return member(*arguments, **options)

        return checked if callable(member) else member

    def _within_reach(self, operand: object) -> bool:
        if not isinstance(operand, ir.Instruction):
            return True
        return operand.function is self._builder.function and self._always_before(operand.parent, self._builder.block)


def _element(type_: Any) -> Any:
    return getattr(type_, "element", type_)


def _always_before(earlier: Any, later: Any) -> bool:
    """Whether no path from the routine's entry reaches `later` without passing `earlier`."""
    seen, waiting = {earlier}, [later.function.entry_basic_block]
    while waiting:
        if (block := waiting.pop()) not in seen:
            if block is later:
                return False
            seen.add(block)
            waiting += [to for to in getattr(block.terminator, "operands", ()) if isinstance(to, ir.Block)]
    return True
