"""Random numbers. What a lane draws never depends on the other lanes, so a run is the same game in any strip."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from banditgrid.core.lanes.flow import Variable, repeat_while
from banditgrid.core.lanes.maths import fused, log, minimum
from banditgrid.core.lanes.normal import normal_quantile
from banditgrid.core.lanes.values import BOOL, F32, F64, I64, U32, Kind, Operand, Value, of, where
from banditgrid.core.lanes.words import rotated, signed_less

_ROTATIONS = (10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)

# Every sampler accepts most of its attempts. This only ends the loop of a lane whose numbers have become NaN.
_MOST_ATTEMPTS = 100

Shape = Callable[[Value], Value]


class Holder(Protocol):
    value: Value


def threefry(key: Sequence[Value], counter: Sequence[Value]) -> list[Value]:
    """Threefry-4x32-20 (Salmon, Moraes, Dror and Shaw, 2011): four well-mixed words for each key and counter."""
    keys = [*key, key[0] ^ key[1] ^ key[2] ^ key[3] ^ 0x1BD11BDA]
    a, b, c, d = ((count + word).spread() for count, word in zip(counter, key, strict=True))
    for turn in range(1, 6):
        for left, right in _ROTATIONS[:4] if turn % 2 else _ROTATIONS[4:]:
            a, c = a + b, c + d
            b, d = rotated(d, right) ^ c, rotated(b, left) ^ a
        a, b, c, d = (word + keys[(turn + place) % 5] for place, word in enumerate((a, b, c, d + turn)))
    return [a, b, c, d]


def hashed(seed: Value, run: Value, purpose: str, step: Operand = 0, arm: Operand = 0) -> list[Value]:
    """The state of a stream that shares nothing with that of another seed, run, purpose, step or arm."""
    key = seed, seed >> 32, of(zlib.crc32(purpose.encode()), U32), of(step, I64) >> 32
    return threefry([of(word, U32) for word in key], [of(word, U32) for word in (run, run >> 32, step, arm)])


def _luck(word: Value) -> Value:
    """A word below the highest threshold, so that a probability of 1 never fails."""
    return minimum(word, 2**32 - 2)


def _signed_luck(word: Value) -> Value:
    return _luck(word) ^ 2**31


def passes(word: Value, threshold: Value) -> Value:
    """What `Random.chance` makes of a word."""
    return signed_less(_signed_luck(word), threshold)


def _fraction(word: Value) -> Value:
    return fused(word.to(F64), 2.0**-32, 2.0**-33)


def _luck_as_fraction(word: Value) -> Value:
    return _fraction(_luck(word))


def _waiting_time(word: Value) -> Value:
    return -log(_fraction(word))


def unchanged(word: Value) -> Value:
    return word


class Random(ABC):
    """Draws for the lanes in `needed`. In the others a sampler may give anything."""

    def __init__(self, needed: Value | None = None) -> None:
        self.needed = of(True, BOOL) if needed is None else needed

    @abstractmethod
    def draw(self, shape: Shape, kind: Kind) -> Value:
        """The next 32 bits, put through `shape`, which gives a `kind`."""

    def word(self) -> Value:
        return self.draw(unchanged, U32)

    def chance(self, threshold: Value) -> Value:
        """True with the probability that `maths.threshold` was given."""
        return signed_less(self.draw(_signed_luck, U32), threshold)

    def happens(self, probability: Value) -> Value:
        """The same outcome as `chance`, which is quicker only if the threshold is at hand."""
        return self.draw(_luck_as_fraction, F64) <= probability

    def uniform(self, kind: Kind = F64) -> Value:
        """Strictly between 0 and 1."""
        if kind == F32:
            return fused(self.word().to(F32), 2.0**-32 * (1 - 2.0**-24), 2.0**-33)
        return _fraction(self.word())

    def exponential(self) -> Value:
        return self.draw(_waiting_time, F64)

    def normal(self) -> Value:
        return self.draw(normal_quantile, F32)

    def stream(self) -> "Stream":
        """A source that can draw any number of times, as a loop must."""
        return Stream.of([self.word() for _ in range(4)], self.needed)


class Stream(Random):
    """xoshiro128++ (Blackman and Vigna, 2021), one generator in each lane."""

    def __init__(self, holders: Sequence[Holder], needed: Value | None = None) -> None:
        super().__init__(needed)
        self.holders = holders

    @classmethod
    def of(cls, words: Sequence[Value], needed: Value | None = None) -> "Stream":
        return cls([Variable(word) for word in words], needed)

    @property
    def words(self) -> list[Value]:
        return [holder.value for holder in self.holders]

    @words.setter
    def words(self, words: Sequence[Value]) -> None:
        for holder, word in zip(self.holders, words, strict=True):
            holder.value = word

    def draw(self, shape: Shape, kind: Kind) -> Value:
        a, b, c, d = self.words
        word = rotated(a + d, 7) + a
        c, d = c ^ a, d ^ b
        self.words = [a ^ d, b ^ c, c ^ (b << 9), rotated(d, 11)]
        return shape(word)

    def stream(self) -> "Stream":
        return self

    @contextmanager
    def only(self, lanes: Value) -> Iterator[None]:
        """Draws in here leave the generators of the other lanes where they were."""
        before, needed = self.words, self.needed
        self.needed = needed & lanes
        yield
        self.needed = needed
        self.words = [where(lanes, new, old) for new, old in zip(self.words, before, strict=True)]

    def until_accepted(self, attempt: Callable[[], tuple[Value, Value]], kind: Kind) -> Value:
        """Each lane's first accepted candidate. `attempt` gives a candidate, and whether it is accepted."""
        result, waiting = Variable.in_lanes(1, kind), Variable(self.needed.spread())
        with attempts(waiting):
            with self.only(waiting.value):
                candidate, accepted = attempt()
            result.value = where(waiting.value, candidate, result.value)
            waiting.value &= ~accepted
        return result.value


@contextmanager
def attempts(waiting: Variable, draws: Operand = 1) -> Iterator[None]:
    """Repeat the body while any lane is waiting, for one of so many `draws`."""
    made = Variable(of(0, I64))
    with repeat_while(lambda: waiting.value.any() & (made.value < _MOST_ATTEMPTS * draws)):
        yield
        made.value += 1
