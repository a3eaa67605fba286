"""From rewards in the user's terms to those that an agent learns, of which more is always better."""

from typing import NamedTuple

from banditgrid.core.spec.domains import Floats
from banditgrid.core.spec.family import Lookup, stacked
from banditgrid.core.spec.formulas.functions import ON_ARRAYS


class Scale(NamedTuple):
    """A straight line, given by the rewards that are learnt as 0 and as 1."""

    zero: float | str = 0
    one: float | str = 1
    mirrors: bool = False
    """`zero` is the higher one, since the rewards are losses."""

    @property
    def only_mirrors(self) -> bool:
        return (self.zero, self.one) in ((1, 0), (0, -1))

    def of(self, guesses: Floats, lookup: Lookup) -> Floats:
        """[cell, arm]. They are rounded, so that 1 - 0.7 still ties with 3 wins in 10."""
        if self == Scale():
            return guesses
        zero, one = stacked(lookup, [self.zero]), stacked(lookup, [self.one])
        scaled: Floats = ON_ARRAYS.rounded((guesses - zero) / (one - zero))
        return scaled + 0.0  # adding 0 turns -0 into 0
