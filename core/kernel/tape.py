"""Random numbers that depend on the run and the step alone. They are made once, and many cells read them."""

from collections import defaultdict

from banditgrid.core.kernel.block import stream_for
from banditgrid.core.kernel.state import CACHE_LINE
from banditgrid.core.lanes.flow import argument, span, when
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.random import Random, Shape, Stream
from banditgrid.core.lanes.values import U32, Kind, Value

_NUMBERS_PER_TRACK = 4096  # so that a few tracks fit in the fastest cache


class Tape:
    """The nth draw for a purpose has a generator of its own, and a track for each shape that it is read in."""

    def __init__(self, width: int) -> None:
        self.width, self.steps, self.bytes = width, _NUMBERS_PER_TRACK // width, 0
        self._tracks: dict[tuple[str, int], dict[Shape, Array]] = defaultdict(dict)

    def _rows(self, kind: Kind, count: int) -> Array:
        array = Array("tape", kind, self.bytes)
        self.bytes += -(-kind.size * self.width * (count + 1) // CACHE_LINE) * CACHE_LINE
        return array

    def track(self, purpose: str, number: int, shape: Shape, kind: Kind) -> Array:
        tracks = self._tracks[purpose, number]
        if shape not in tracks:
            tracks[shape] = self._rows(kind, self.steps)
        return tracks[shape]

    def fill(self) -> None:
        for (purpose, number), tracks in self._tracks.items():
            saved = self._rows(U32, 4)
            with when(argument("first_step") == 1):
                for index, word in enumerate(stream_for(purpose, number=number).words):
                    saved.set_row(index, word)
            stream = Stream.of([saved.row(index) for index in range(4)])
            for row in span(0, argument("stop_step") - argument("first_step")):
                word = stream.word()
                for shape, track in tracks.items():
                    track.set_row(row, shape(word))
            for index, word in enumerate(stream.words):
                saved.set_row(index, word)


class Taped(Random):
    """One step's draws for a purpose. Two readers for the same purpose and step get the same words."""

    def __init__(self, tape: Tape, purpose: str, step: Value, needed: Value | None = None) -> None:
        super().__init__(needed)
        self._tape, self._purpose, self._step, self._drawn = tape, purpose, step, 0

    def draw(self, shape: Shape, kind: Kind) -> Value:
        self._drawn += 1
        return self._tape.track(self._purpose, self._drawn, shape, kind).row(self._step - argument("first_step"))
