"""Four ways to hold an arm's N and sum of rewards. Writing columns is most of a step's time, so each has few."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeAlias

from banditgrid.core.kernel.memory.columns import Index, PerArm
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.maths import fused
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import F32, F64, LANES, U32, Value, of, where
from banditgrid.core.lanes.words import dot_of_halves, rotated, signed_real

Updates: TypeAlias = dict[PerArm, Value]


class _Arm(Protocol):
    index: Index

    def __getitem__(self, column: PerArm) -> Value: ...

    @property
    def n(self) -> Value: ...

    @property
    def total(self) -> Value: ...


class RewardSums:
    """N and the sum, for any rewards."""

    def __init__(self, state: State, name: str, windowed: bool) -> None:
        self._kind = kind = state.variant.kind
        self.counts, self.sums = state.per_arm(f"{name} n", kind), state.per_arm(f"{name} total", kind)
        # A sum that rewards leave again carries its rounding errors along, or a huge reward would leave a trace.
        self._residue = state.per_arm(f"{name} residue", F64) if windowed and kind == F64 else None

    def n(self, arm: _Arm) -> Value:
        return arm[self.counts]

    def total(self, arm: _Arm) -> Value:
        return arm[self.sums]

    def added(self, old: _Arm, reward: Value, sign: int) -> Updates:
        n, amount = old.n + sign, reward if sign > 0 else -reward
        if not self._residue:
            return {self.counts: n, self.sums: old.total + amount}
        rough, error = _sum_and_error(old.total, amount)
        total, residue = _sum_and_error(rough, error + old[self._residue])
        return {self.counts: n, self.sums: where(n > 0, total, 0), self._residue: where(n > 0, residue, 0)}

    def emptied(self, index: Index) -> Updates:
        zero = of(0, self._kind).spread()
        return {column: zero for column in (self.counts, self.sums, self._residue) if column}


class Wins:
    """For fewer than 2^16 rewards of 0 or 1: N in the lower half of one word, and the wins in the upper."""

    def __init__(self, state: State, name: str) -> None:
        self._words = state.per_arm(f"{name} wins", U32)

    def n(self, arm: _Arm) -> Value:
        return (arm[self._words] & 0xFFFF).to(F32)

    def total(self, arm: _Arm) -> Value:
        return (arm[self._words] >> 16).to(F32)

    def added(self, old: _Arm, reward: Value, sign: int) -> Updates:
        word = old[self._words] + of(sign, U32)
        return {self._words: where(reward > 0, word + of(sign << 16, U32), word)}

    def emptied(self, index: Index) -> Updates:
        return {self._words: of(0, U32).spread()}


@dataclass(frozen=True, eq=False)
class _Quotient(Value):
    """The Q of an arm that `Fractions` holds in this `word`."""

    word: Value
    arm: Index


def exact_lead(first: Value, second: Value) -> Value | None:
    """If these are the two arms' Q from `Fractions`, a word with the sign of the second's lead."""
    if not (isinstance(first, _Quotient) and isinstance(second, _Quotient)):
        return None
    in_order = all(isinstance(q.arm, int) and q.arm == place for place, q in enumerate((first, second)))
    return dot_of_halves(first.word, rotated(second.word, 16)) if in_order else None


class Fractions:
    """`Wins` for two arms, with a weighted guess added in: Q is `prior` + `scale` x wins over `scale` (N + `weight`).

    A word's lower half is N + `weight`. Its upper half is the numerator, less half the scale for each of those so that
    it fits a signed half, and negated for the first arm. Two products of halves then add up to the lead.
    """

    def __init__(
        self,
        state: State,
        name: str,
        prior: Callable[[Index], Value],
        weight: Callable[[], Value],
        scale: Callable[[], Value],
    ) -> None:
        self._prior, self._weight, self._scale = prior, weight, scale
        self._words = state.per_arm(f"{name} fraction", U32, self._guess)

    def _word(self, index: Index, numerator: Value, count: Value) -> Value:
        upper = numerator.to(U32) - (self._scale().to(U32) >> 1) * count.to(U32) << 16
        return where(of(index, U32) == 0, 0 - upper, upper) + count.to(U32)

    def _guess(self, index: Index) -> Value:
        return self._word(index, self._prior(index), self._weight()).spread()

    def _numerator(self, arm: _Arm) -> Value:
        factors = where(of(arm.index, U32) == 0, of(0xFFFF0000, U32), 0x10000) | self._scale().to(U32) >> 1
        return signed_real(dot_of_halves(arm[self._words], factors))

    def q(self, arm: _Arm) -> Value:
        count = ((word := arm[self._words]) & 0xFFFF).to(F32)
        return _Quotient((self._numerator(arm) / (self._scale() * count)).code, F32, word, arm.index)

    def n(self, arm: _Arm) -> Value:
        return (arm[self._words] - self._weight().to(U32) & 0xFFFF).to(F32)

    def total(self, arm: _Arm) -> Value:
        return (self._numerator(arm) - self._prior(arm.index)) / self._scale()

    def added(self, old: _Arm, reward: Value, sign: int) -> Updates:
        win, loss = (self._word(old.index, gain, of(1, U32)) for gain in (self._scale(), of(0, U32)))
        return {self._words: old[self._words] + where(reward > 0, win, loss) * sign}

    def emptied(self, index: Index) -> Updates:
        return {self._words: self._guess(index)}


class Means:
    """For a plain average of continuous rewards: N and the running mean, which is Q and so starts as the guess."""

    crowded = False
    """Set before N is first read if the agent keeps more columns. Two arms' N then share a word, to save stores."""

    def __init__(self, state: State, name: str, guess: Callable[[Index], Value], from_zero: bool) -> None:
        self._from_zero = from_zero
        self._state, self._name, self._kind, self._guess = state, name, state.variant.kind, guess
        self.means = state.per_arm(f"{name} mean", self._kind, guess)
        self.means.settles = state.variant.settling and not target().gpu

    @cached_property
    def _packed(self) -> bool:
        return self.crowded and self._kind == F32 and target().width == LANES and self._state.variant.arms > 2

    @cached_property
    def _counts(self) -> PerArm:
        return self._state.per_arm(f"{self._name} n", U32 if self._packed else self._kind, packed=1 + self._packed)

    def _n(self, counts: Value, index: Index) -> Value:
        return (counts >> _shift(index) & 0xFFFF).to(F32) if self._packed else counts

    def n(self, arm: _Arm) -> Value:
        return self._n(arm[self._counts], arm.index)

    def total(self, arm: _Arm) -> Value:
        return arm[self.means] * arm.n

    def added(self, old: _Arm, reward: Value, sign: int) -> Updates:
        counts = old[self._counts] + (of(1, U32) << _shift(old.index) if self._packed else 1)
        n = self._n(counts, old.index)
        mean = old[self.means] if self._from_zero else where(n > 1, old[self.means], reward)  # no guess may round it
        return {self._counts: counts, self.means: fused(reward - mean, 1 / n, mean)}

    def emptied(self, index: Index) -> Updates:
        others = self._counts[index] & of(0xFFFF0000, U32) >> _shift(index) if self._packed else of(0, self._kind)
        return {self._counts: others.spread(), self.means: self._guess(index)}


def _shift(arm: Index) -> Value:
    """To its half of a word."""
    return (of(arm, U32) & 1) << 4


def _sum_and_error(a: Value, b: Value) -> tuple[Value, Value]:
    """Knuth's two-sum."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
