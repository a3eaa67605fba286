"""An agent's luck. Each draw is independent of all others, and of the games that share its strip.

A draw that is made at most once in a step is read from the tape, which many cells share. Any other comes from the
game's own stream, in an order that is the same whether or not the arms are unrolled.
"""

from collections import Counter
from collections.abc import Callable

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.choice import choosing
from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.memory.block import lasting_stream, stream_for
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape, Taped
from banditgrid.core.lanes.maths import threshold
from banditgrid.core.lanes.random import Random, Stream
from banditgrid.core.lanes.values import F64, U32, Operand, Value
from banditgrid.core.lanes.written import redefine, uses

STREAM = "agent"


class Draws:
    def __init__(self, state: State, tape: Tape, step: Callable[[], Value]) -> None:
        self._state, self._tape, self._step = state, tape, step
        self._streaming = False
        self.as_in_version_1 = True
        """That engine gave one draw to all repeats of a line, and one word to all picks of a step."""
        self._taped: Counter[str] = Counter()
        self._tie: tuple[Value, Value] | None = None
        self._reused: list[tuple[Value, Value]] = []

    def start(self) -> None:
        """Call it once all draws are written."""
        if self._streaming:
            self.stream().words = stream_for(STREAM).words

    def stream(self) -> Stream:
        self._streaming = True
        return Stream([scope.Masked(holder) for holder in lasting_stream(self._state, STREAM).holders], scope.mask())

    def chance(self, probability: Value) -> Value:
        return self._source("luck").chance(threshold(probability))

    def by_lot(self, weights: ArmValues) -> tuple[Value, Value]:
        return choosing.by_lot(self._state, weights, self._source("luck").uniform(F64))

    def word(self) -> Value:
        """For picking among equals."""
        return self._source("pick").draw(choosing.pick_among(self._state), U32)

    def broke_tie(self, arm: Value, word: Value) -> None:
        self._tie = None if scope.repeats() else (arm, word)

    def word_replacing(self, arm: Operand) -> Value:
        """For a pick in place of `arm`. The word that broke its tie is free there, which saves ε-greedy a draw."""
        if not self._tie or self._tie[0] is not arm or scope.repeats():
            return self.word()
        self._reused.append((self._tie[0], word := self._tie[1] | 0))
        return word

    def separate(self) -> None:
        """Such a word was not free after all, if the policy has gone on to use that arm again."""
        while self._reused:
            arm, word = self._reused.pop()
            if uses(arm) > 1:
                redefine(word, self.word)

    def _source(self, purpose: str) -> Random:
        self.as_in_version_1 &= not (scope.repeats() or (purpose == "pick" and self._taped[purpose]))
        if scope.repeats():
            return self.stream()
        self._taped[purpose] += 1
        name = f"{purpose} {self._taped[purpose]}"
        return Taped(self._tape, "pick" if name == "pick 1" else name, self._step())
