"""Elementary functions from plain arithmetic. The system's own differ between machines, and take one lane at a time."""

import math
from collections.abc import Sequence

from banditgrid.core.lanes.values import F32, F64, I64, U32, Operand, Value, alike, intrinsic, of, where

_MANTISSA_BITS = {F32: 23, F64: 52}
_BIAS = {F32: 127, F64: 1023}
LARGEST = {F32: 3e38, F64: 1e308}
SMALLEST = {F32: 2.0**-126, F64: 2.0**-1022}

# ln 2 in two parts, the first so short that its products with exponents are exact.
LN2_HIGH = 355 / 512
LN2_LOW = -2.1219444005469058e-4


def sqrt(x: Value) -> Value:
    return intrinsic("sqrt", x)


def inverse_root(x: Value) -> Value:
    """1 / sqrt(x) for a finite x above 0. In 64 bits, four steps of Newton's method take half the divider's time."""
    if x.kind == F32:
        return sqrt(1 / x)
    root = (0x5FE6EB50C7B537A9 - (x.reinterpreted() >> 1)).reinterpreted()  # halves and negates the exponent
    for _ in range(4):
        root = root * fused(-0.5 * x * root, root, 1.5)
    return root


def floor(x: Value) -> Value:
    return intrinsic("floor", x)


def fused(a: Operand, b: Operand, c: Operand) -> Value:
    """a b + c, rounded once. IEEE 754 fixes the result, so a CPU that lacks the instruction is only slower."""
    return intrinsic("fma", a, b, c)


def minimum(a: Operand, b: Operand) -> Value:
    """The smaller one, or `b` if either is NaN."""
    left, right = alike(a, b)
    return where(left < right, left, right)


def maximum(a: Operand, b: Operand) -> Value:
    """The larger one, or `b` if either is NaN."""
    left, right = alike(a, b)
    return where(left > right, left, right)


def polynomial(x: Value, coefficients: Sequence[Operand]) -> Value:
    """Constant term first. Even and odd terms go side by side, which halves the chain of dependent steps."""
    square = x * x
    halves = []
    for *rest, last in (coefficients[::2], coefficients[1::2]):
        total = of(last, x.kind)
        for coefficient in reversed(rest):
            total = fused(total, square, coefficient)
        halves.append(total)
    return fused(x, halves[1], halves[0])


def log(x: Value) -> Value:
    """The natural logarithm of a finite x above 0."""
    bits, bias = _MANTISSA_BITS[x.kind], _BIAS[x.kind]
    # x = m 2^e with m between sqrt(1/2) and sqrt(2), and then ln m = 2 atanh((m - 1) / (m + 1)).
    lowest = of(math.sqrt(0.5), x.kind).reinterpreted()
    shifted = x.reinterpreted() + (of(1, x.kind).reinterpreted() - lowest)
    mantissa = ((shifted & (2**bits - 1)) + lowest).reinterpreted()
    exponent = ((shifted >> bits) | of(2**bits, x.kind).reinterpreted()).reinterpreted() - (2**bits + bias)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = polynomial(ratio * ratio, [2 / (2 * k + 1) for k in range(4 if x.kind == F32 else 10)])
    return fused(ratio, series, exponent * math.log(2))


def log1p(x: Value) -> Value:
    """ln(1 + x), with what rounding took from 1 + x put back."""
    rounded = 1 + x
    return log(rounded) + (x - (rounded - 1)) / rounded


def exp(x: Value) -> Value:
    """e^x. It is 0 from a little above the smallest normal number, and infinite from a little below the largest."""
    bits, bias = _MANTISSA_BITS[x.kind], _BIAS[x.kind]
    lowest, highest = (2 - bias) * math.log(2), (bias + 1) * math.log(2)
    bounded = minimum(highest, maximum(lowest, x))
    # Adding this rounds to a whole number, and leaves that number plus the bias in the lowest bits.
    rounder = 1.5 * 2**bits + bias
    shifted = fused(bounded, 1 / math.log(2), rounder)
    exponent = shifted - rounder
    rest = fused(exponent, -LN2_LOW, fused(exponent, -LN2_HIGH, bounded))
    series = polynomial(rest, [1 / math.factorial(k) for k in range(7 if x.kind == F32 else 14)])
    return series * where(x < lowest, 0, (shifted.reinterpreted() << bits).reinterpreted())


def threshold(probability: Value) -> Value:
    """A probability as `Random.chance` takes it: a signed word, in units of 2^-32 from one half."""
    units = floor(minimum(probability.to(F64) * 2.0**32 + 0.5, 2.0**32 - 1))
    return (units + (2**52 + 2**31)).reinterpreted().to(U32)


def below(count: Operand, word: Value) -> Value:
    """A whole number from 0 to count - 1, for 32 random bits."""
    if isinstance(count, int) and count.bit_count() > 1 and count < 2**16:  # the same, without 64-bit products
        return ((word >> 16) * count + ((word & 0xFFFF) * count >> 16)) >> 16
    return ((word.to(I64) * of(count, U32).to(I64)) >> 32).to(U32)
