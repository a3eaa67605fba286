"""The order in which each run goes through a table's rows."""

import math

from banditgrid.core.kernel.memory.block import lasting_stream, stream_for
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, repeat_while
from banditgrid.core.lanes.maths import below, floor, minimum
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import F64, U32, Value, where

_ROUNDS = 8
_LEAST_SIDE = 4  # smaller ones mix badly
_GOLDEN = 0x9E3779B9


class RowOrder:
    """It follows the run alone, so all agents are offered the same rows. After the last row it starts again."""

    def __init__(self, state: State, order: str, rows: int) -> None:
        self._state, self._order, self._rows = state, order, rows
        self.used = state.slot("rows used", F64)
        self._place, self._key = state.slot("row place", U32), state.slot("row key", U32, None)

    def start(self) -> None:
        stream = stream_for("rows")
        self._key.value = stream.word()
        lasting_stream(self._state, "rows").words = stream.words

    def word(self, only: Value) -> Value:
        lasting = lasting_stream(self._state, "rows")
        with (stream := Stream.of(lasting.words)).only(only):
            word = stream.word()
        lasting.words = stream.words
        return word

    def next(self, only: Value) -> Value:
        """The lanes where `only` does not hold stay where they are."""
        rows, place, key = self._state.numbers.read(self._rows, "rows").to(U32), self._place.value, self._key.value
        self.used.value += only.to(F64)
        if self._order == "resample":
            return below(rows, self.word(only))
        again = only & (place + 1 == rows)
        self._place.value, self._key.value = where(again, 0, place + only.to(U32)), where(again, _mixed(key + 1), key)
        if self._order == "file":
            return place
        side = self._state.numbers.read(max(math.isqrt(self._rows - 1) + 1, _LEAST_SIDE), "side")
        return _shuffled(place, rows, side, key)


def _shuffled(place: Value, rows: Value, side: Value, key: Value) -> Value:
    """A permutation that takes no memory: Feistel's rounds on a square, repeated until they land on a row.

    That is Black and Rogaway's "Ciphers with arbitrary finite domains" (2002).
    """
    row, pending, size = Variable(place), Variable(place == place), side.to(U32)
    with repeat_while(lambda: pending.value):
        left = floor(row.value.to(F64) / side).to(U32)
        right = row.value - left * size
        for turn in range(1, _ROUNDS + 1):
            moved = left + below(size, _mixed(right * _GOLDEN + _mixed(key + turn * _GOLDEN % 2**32)))
            left, right = right, minimum(moved - size, moved)  # below `size`, the difference wraps around
        row.value = where(pending.value, left * size + right, row.value)
        pending.value = row.value >= rows
    return row.value


def _mixed(word: Value) -> Value:
    """MurmurHash3's finaliser."""
    word = (word ^ (word >> 16)) * 0x85EBCA6B
    word = (word ^ (word >> 13)) * 0xC2B2AE35
    return word ^ (word >> 16)
