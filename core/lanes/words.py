"""What 32-bit words can do beyond their operators, which take them as unsigned."""

from llvmlite import ir

from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import F32, U32, Value, intrinsic, named_call, writing


def rotated(word: Value, bits: int) -> Value:
    return intrinsic("fshl", word, word, bits)


def signed_less(a: Value, b: Value) -> Value:
    """Unlike `<`, it is one instruction with AVX2."""
    return a ^ 2**31 < b ^ 2**31


def signed_real(word: Value) -> Value:
    return Value(writing.get().builder.sitofp(word.code, F32.type(word.lanes)), F32)


def dot_of_halves(a: Value, b: Value) -> Value:
    """The product of the lower halves plus that of the upper halves, all signed."""
    builder, lanes = writing.get().builder, target().width
    halves = [builder.bitcast(word.spread().code, ir.VectorType(ir.IntType(16), 2 * lanes)) for word in (a, b)]
    # LLVM finds x86's one instruction by itself, but not after a rotation.
    if target().has("avx512bw"):
        return Value(named_call("x86.avx512.pmaddw.d.512", U32.type(lanes), halves), U32)
    if target().has("avx2") and lanes == 8:
        return Value(named_call("x86.avx2.pmadd.wd", U32.type(lanes), halves), U32)
    products = builder.mul(*(builder.sext(own, U32.type(2 * lanes)) for own in halves))
    picks = (U32.type(lanes)(list(range(first, 2 * lanes, 2))) for first in (0, 1))
    return Value(builder.add(*(builder.shuffle_vector(products, products, pick) for pick in picks)), U32)
