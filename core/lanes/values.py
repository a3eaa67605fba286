"""A value in the routine being written: one number for all lanes, or a number in each.

Operators emit strict IEEE instructions, never fused or reordered, so every CPU gives the same bits.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

from llvmlite import ir

from banditgrid.core.lanes.target import LANES as LANES
from banditgrid.core.lanes.target import target


class Kind(IntEnum):
    """Types of element. An operation on two kinds gives the later one."""

    BOOL = 0
    U32 = 1
    I64 = 2
    F32 = 3
    F64 = 4

    @property
    def size(self) -> int:
        return 8 if self in (Kind.I64, Kind.F64) else 4

    def type(self, lanes: int = 0) -> Any:
        return ir.VectorType(_ELEMENTS[self], lanes) if lanes else _ELEMENTS[self]


BOOL, U32, I64, F32, F64 = Kind
_ELEMENTS = ir.IntType(1), ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()


@dataclass(frozen=True)
class Routine:
    builder: Any
    arguments: dict[str, Any]


writing: ContextVar[Routine] = ContextVar("writing")

Operand: TypeAlias = "Value | float"
_Operator: TypeAlias = Callable[["Value", Operand], "Value"]


def _arithmetic(whole: str, real: str = "", *, reflected: bool = False) -> _Operator:
    def apply(self: "Value", other: Operand) -> "Value":
        left, right = alike(other, self) if reflected else alike(self, other)
        name = real if left.kind >= F32 else whole
        if not name:
            raise TypeError(f"there is no {whole or real} for {left.kind.name} values; convert them with .to()")
        return Value(getattr(writing.get().builder, name)(left.code, right.code), left.kind)

    return apply


def _comparison(symbol: str) -> _Operator:
    def apply(self: "Value", other: Operand) -> "Value":
        left, right = alike(self, other)
        builder = writing.get().builder
        real = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        compare = real if left.kind >= F32 else builder.icmp_signed if left.kind == I64 else builder.icmp_unsigned
        return Value(compare(symbol, left.code, right.code), BOOL)

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    code: Any
    kind: Kind

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__, __rsub__ = _arithmetic("sub", "fsub"), _arithmetic("sub", "fsub", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("", "fdiv"), _arithmetic("", "fdiv", reflected=True)
    __floordiv__, __mod__ = _arithmetic("udiv"), _arithmetic("urem")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("lshr")
    __and__, __or__, __xor__ = _arithmetic("and_"), _arithmetic("or_"), _arithmetic("xor")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]

    def __neg__(self) -> "Value":
        return self * -1

    def __invert__(self) -> "Value":
        return self ^ -1

    def __abs__(self) -> "Value":
        return intrinsic("fabs", self)

    def differs(self, other: "Value") -> "Value":
        """Unlike `!=`, false for NaN."""
        return (self < other) | (self > other)

    def __bool__(self) -> bool:
        raise TypeError("a value is only known while the kernel runs: use where(), & and | in place of if, and, or")

    @property
    def lanes(self) -> int:
        """0 for a value that all lanes share."""
        return getattr(self.code.type, "count", 0)

    @property
    def always(self) -> bool:
        """Whether it is the constant True."""
        return isinstance(self.code, ir.Constant) and self.code.constant == 1

    def to(self, kind: Kind) -> "Value":
        if kind == self.kind:
            return self
        if self.kind == BOOL and kind >= F32:
            return where(self, of(1, kind), 0)  # one instruction, where a conversion takes three
        if self.kind >= F32:
            name = {F64: "fpext", F32: "fptrunc", I64: "fptosi", U32: "fptoui"}[kind]
        elif kind >= F32:
            name = "sitofp" if self.kind == I64 else "uitofp"
        else:
            name = "zext" if kind > self.kind else "trunc"
        return Value(getattr(writing.get().builder, name)(self.code, kind.type(self.lanes)), kind)

    def reinterpreted(self) -> "Value":
        """The bits of a real number as a whole one, or the reverse."""
        kind = {F32: U32, U32: F32, F64: I64, I64: F64}[self.kind]
        return Value(writing.get().builder.bitcast(self.code, kind.type(self.lanes)), kind)

    def spread(self) -> "Value":
        """This value in every lane."""
        if self.lanes:
            return self
        builder, width = writing.get().builder, target().width
        empty = ir.Constant(self.kind.type(width), None)
        first = builder.insert_element(empty, self.code, U32.type()(0))
        return Value(builder.shuffle_vector(first, empty, U32.type(width)(None)), self.kind)

    def lane(self, index: Operand) -> "Value":
        return Value(writing.get().builder.extract_element(self.spread().code, of(index, I64).code), self.kind)

    def flags(self) -> "Value":
        """A condition as a whole number with one bit for each lane."""
        routine = writing.get()
        packed = routine.builder.bitcast(self.spread().code, ir.IntType(target().width))
        return Value(routine.builder.zext(packed, I64.type()), I64)

    def any(self) -> "Value":
        return self.flags() != 0 if self.lanes else self

    def sum(self) -> "Value":
        """The lanes added up by halves: an order that no CPU changes."""
        total = self.spread()
        while total.lanes > 1:
            low, high = total.halves()
            total = low + high
        return total.lane(0)

    def halves(self) -> list["Value"]:
        half, builder = self.lanes // 2, writing.get().builder
        picks = (U32.type(half)(list(range(first, first + half))) for first in (0, half))
        return [Value(builder.shuffle_vector(self.code, self.code, pick), self.kind) for pick in picks]


def of(operand: Operand, kind: Kind) -> Value:
    if isinstance(operand, Value):
        return operand.to(kind)
    return Value(kind.type()(float(operand) if kind >= F32 else int(operand) & (1 if kind == BOOL else -1)), kind)


def alike(*operands: Operand) -> list[Value]:
    """The operands in one kind and shape. Python's numbers take the kind of the values beside them."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    kind = max((value.kind for value in values), default=F32)
    if kind < F32 and any(isinstance(operand, float) for operand in operands):
        kind = F64
    converted = [of(operand, kind) for operand in operands]
    return [value.spread() for value in converted] if any(value.lanes for value in values) else converted


def call(name: str, result: Any, arguments: Sequence[Any]) -> Any:
    """Call an LLVM intrinsic. LLVM spells out the types in its name, which here only has to be distinct."""
    types = "".join(str(one) for one in (result, *(argument.type for argument in arguments)))
    return named_call(f"{name}." + "".join(filter(str.isalnum, types)), result, arguments)


def nvvm(name: str, kind: Kind | None, *operands: Value) -> Value:
    """One of NVIDIA's intrinsics, which gives a scalar of this kind, or nothing."""
    result = ir.VoidType() if kind is None else kind.type()
    return Value(named_call(f"nvvm.{name}", result, [operand.code for operand in operands]), kind or BOOL)


def named_call(name: str, result: Any, arguments: Sequence[Any]) -> Any:
    """Call an intrinsic by its whole name."""
    name = f"llvm.{name}"
    builder, signature = writing.get().builder, ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, signature, name), arguments)


def intrinsic(name: str, *operands: Operand) -> Value:
    values = alike(*operands)
    return Value(call(name, values[0].code.type, [value.code for value in values]), values[0].kind)


def where(condition: Value, yes: Operand, no: Operand) -> Value:
    """`yes` in the lanes where `condition` holds, and `no` in the others."""
    left, right = alike(yes, no)
    if condition.lanes:
        left, right = left.spread(), right.spread()
    return Value(writing.get().builder.select(condition.code, left.code, right.code), left.kind)


def lane_numbers() -> Value:
    """Each lane's place in its strip."""
    if target().gpu:
        return (nvvm("read.ptx.sreg.tid.x", U32) % target().strip).spread()
    return Value(U32.type(target().strip)(list(range(target().strip))), U32)
