"""Normal numbers by inversion, from one polynomial for each halving of the tail's probability."""

from contextlib import ExitStack
from functools import cache
from statistics import NormalDist

from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.lookup import looked_up, table_size
from banditgrid.core.lanes.maths import fused, polynomial
from banditgrid.core.lanes.values import F32, Value, where

_NODES = (1.0, 1.0625, 1.25, 1.5, 1.75, 1.9375, 2.0)  # near Chebyshev's, and with both ends, so that the pieces join
_CENTRE = 1.5
_PIECES = 32


@cache
def _piece(halvings: int) -> list[float]:
    """Coefficients in m - 1.5 of the size that a normal number passes with probability m / 2^halvings."""
    # Rounded, so that no system's logarithm can move a coefficient.
    differences = [round(-NormalDist().inv_cdf(node / 2 ** (halvings + 1)), 9) for node in _NODES]
    for order in range(1, len(_NODES)):  # Newton's divided differences
        for index in range(len(_NODES) - 1, order - 1, -1):
            differences[index] = (differences[index] - differences[index - 1]) / (_NODES[index] - _NODES[index - order])
    coefficients: list[float] = []
    for node, difference in zip(_NODES[::-1], differences[::-1], strict=True):
        pairs = zip([difference, *coefficients], [*coefficients, 0], strict=True)
        coefficients = [lower - (node - _CENTRE) * own for lower, own in pairs]
    return coefficients


def normal_quantile(word: Value) -> Value:
    """The standard normal number for 32 random bits: within 2e-6 of the true quantile, out to 6.3."""
    tail = fused((word & (2**31 - 1)).to(F32), 2.0**-31 * (1 - 2.0**-24), 2.0**-32)  # strictly between 0 and 1
    bits = tail.reinterpreted()
    x = ((bits & (2**23 - 1)) | (127 << 23)).reinterpreted() - _CENTRE

    count = table_size()

    def size(fewest: int) -> Value:
        """The exponent's last bits pick among `count` pieces, which is one instruction for each coefficient."""
        by_exponent = sorted(range(fewest, fewest + count), key=lambda halvings: (127 - halvings) % count)
        columns = zip(*map(_piece, by_exponent), strict=True)
        return polynomial(x, [looked_up(column, bits >> 23) for column in columns])

    found = Variable(size(1))
    with ExitStack() as rarer:
        for passed in range(count, _PIECES, count):
            rarer.enter_context(when(far := tail < 2.0**-passed, likely=False))
            found.value = where(far, size(1 + passed), found.value)
    return (found.value.reinterpreted() ^ (word & 2**31)).reinterpreted()
