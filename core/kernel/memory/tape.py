"""Random numbers that depend on the run and the step alone. They are made once, and many cells read them."""

from collections import defaultdict

from banditgrid.core.kernel.memory.block import stream_for
from banditgrid.core.lanes.flow import argument, span
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.random import Random, Shape, Stream
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import F32, U32, Kind, Value

STRETCH = 16
"""The steps on a tape: few enough that a block's tracks stay in a fast cache."""


class Tape:
    """The nth draw for a purpose has a generator of its own, and a track for each shape that it is read in."""

    def __init__(self) -> None:
        self.bytes = 0
        self._once: dict[str, Array] = {}
        self._saved: dict[tuple[str, int], Array] = {}
        self._tracks: dict[tuple[str, int], dict[Shape, Array]] = defaultdict(dict)

    def _rows(self, kind: Kind, count: int) -> Array:
        array = Array("tape", kind, self.bytes, private=True)
        self.bytes += kind.size * target().strip * (count + 1)
        return array

    def track(self, purpose: str, number: int, shape: Shape, kind: Kind) -> Array:
        tracks = self._tracks[purpose, number]
        if shape not in tracks:
            tracks[shape] = self._rows(kind, STRETCH)
        return tracks[shape]

    def once(self, purpose: str) -> Value:
        """A word that holds for the whole game."""
        if purpose not in self._once:
            self._once[purpose] = self._rows(U32, 0)
        return self._once[purpose].row(0)

    def seed(self) -> None:
        """Write this when all tracks are known, and before `fill`."""
        for purpose, number in self._tracks:
            self._saved[purpose, number] = self._rows(U32, 4)
            _save(stream_for(purpose, number=number), self._saved[purpose, number])
        for purpose, rows in self._once.items():
            rows.set_row(0, stream_for(purpose).word())

    def fill(self) -> None:
        streams = {key: Stream.of([rows.row(index) for index in range(4)]) for key, rows in self._saved.items()}
        steps = argument("stop_step") - argument("first_step")
        for row in span(0, steps):
            for key, stream in streams.items():
                word = stream.word()
                for shape, track in self._tracks[key].items():
                    track.set_row(row, word.reinterpreted() if track.kind == F32 else shape(word))
        # Normal numbers have a loop of their own, since their tables and the generators do not fit the same registers.
        for shape, track in (pair for tracks in self._tracks.values() for pair in tracks.items()):
            if track.kind == F32:
                for row in span(0, steps):
                    track.set_row(row, shape(track.row(row).reinterpreted()))
        for key, stream in streams.items():
            _save(stream, self._saved[key])


def _save(stream: Stream, rows: Array) -> None:
    for index, word in enumerate(stream.words):
        rows.set_row(index, word)


class Taped(Random):
    """One step's draws for a purpose. Two readers for the same purpose and step get the same words."""

    def __init__(self, tape: Tape, purpose: str, step: Value, needed: Value | None = None) -> None:
        super().__init__(needed)
        self._tape, self._purpose, self._step, self._drawn = tape, purpose, step, 0

    def draw(self, shape: Shape, kind: Kind) -> Value:
        self._drawn += 1
        return self._tape.track(self._purpose, self._drawn, shape, kind).row(self._step - argument("first_step"))
