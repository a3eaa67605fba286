"""A draw from every arm's beta posterior.

Most candidates pass a test with no logarithm. The others wait in a list for each game, so the loops over arms never
branch on a draw.
"""

from collections.abc import Callable

from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Estimates
from banditgrid.core.kernel.agent.knowledge.posterior import Beta
from banditgrid.core.kernel.memory.columns import Index, PerArm, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.beta import Candidate
from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.maths import log, minimum
from banditgrid.core.lanes.normal import normal_quantile
from banditgrid.core.lanes.random import Stream, attempts
from banditgrid.core.lanes.samplers import gamma_constants
from banditgrid.core.lanes.values import BOOL, U32, Value, of, where

_NO_ARM = 2**32 - 1


class BetaOdds:
    """`posterior` is worked out only when its arm learns."""

    def __init__(self, state: State, estimates: Estimates, posterior: Callable[[Arm], Beta]) -> None:
        self._state, self._estimates, self._posterior, self._kind = state, estimates, posterior, estimates.kind
        self._first = estimates.keep(lambda arm: gamma_constants(self._shapes(arm).a)[1])
        self._second = estimates.keep(lambda arm: gamma_constants(self._shapes(arm).b)[1])
        self._scale = estimates.keep(self._signed_scale)
        self._words, self._next = state.temporary(U32), state.temporary(U32)
        self._normals, self._draws = state.temporary(self._kind), state.temporary(self._kind)

    def draw(self, source: Stream) -> PerArm:
        """For each arm, a number that ranks as its draw does."""
        stream, unroll = Stream.of(source.words, source.needed), self._state.variant.arms == 2
        for arm in self._state.each_arm(unroll):
            put(arm, {self._words: (word := stream.word()), self._normals: normal_quantile(word)})
        pending, least = Variable.in_lanes(_NO_ARM, U32), Variable.in_lanes(1, self._kind)
        for arm in self._state.each_arm(unroll):
            candidate = self._candidate(arm)
            put(arm, {self._draws: candidate.ratio, self._next: pending.value})
            pending.value = where(candidate.doubtful, of(arm, U32), pending.value)
        self._settle(stream, pending)
        for arm in self._state.each_arm():
            scale, ratio = self._scale(Arm(self._estimates, arm)), self._draws[arm]
            self._draws[arm], least.value = (scale * ratio) * (ratio * ratio), minimum(scale, least.value)
        with when(small := stream.needed & (least.value < 0)), stream.only(small):
            self._lower_small_shapes(stream, small)
        source.words = stream.words
        return self._draws

    def _shapes(self, arm: Arm) -> Beta:
        return Beta(*(shape.to(self._kind).spread() for shape in self._posterior(arm)))

    def _signed_scale(self, arm: Arm) -> Value:
        """The sign tells of a shape below 1, which spares a column."""
        a, b = self._shapes(arm)
        scale = gamma_constants(a)[0] / gamma_constants(b)[0]
        return where(minimum(a, b) < 1, -scale, scale)

    def _candidate(self, index: Index) -> Candidate:
        arm = Arm(self._estimates, index)
        return Candidate(self._first(arm), self._second(arm), self._words[index], self._normals[index])

    def _settle(self, stream: Stream, pending: Variable) -> None:
        """An arm leaves the list once its spare candidate is beyond doubt, so no branch waits for the logarithms."""
        waiting, again = Variable(stream.needed & (pending.value != _NO_ARM)), Variable.in_lanes(False, BOOL)
        word, z = Variable.in_lanes(0, U32), Variable.in_lanes(0, self._kind)
        with attempts(waiting, self._state.arms):
            with stream.only(listed := waiting.value):
                fresh = stream.word()
            own = self._candidate(arm := minimum(pending.value, self._state.last_arm()))
            own = own._replace(word=where(again.value, word.value, own.word), z=where(again.value, z.value, own.z))
            spare = own._replace(word=fresh, z=normal_quantile(fresh).to(self._kind))
            again.value = spare.doubtful
            pending.value = where(listed & ~again.value, self._next[arm], pending.value)
            waiting.value = listed & (pending.value != _NO_ARM)
            accepted = own.accepted(self._draws[arm])
            put(arm, {self._draws: spare.ratio}, listed & ~accepted)
            word.value, z.value = where(accepted, own.word, spare.word), where(accepted, own.z, spare.z)

    def _lower_small_shapes(self, stream: Stream, games: Value) -> None:
        """A shape below 1 was drawn as that plus 1. Its true draws may be too small for a float, but not their logs."""
        for arm in self._state.each_arm(unroll=False):
            wins, losses = (
                where(shape < 1, log(stream.uniform(self._kind)) / shape, 0)
                for shape in self._shapes(Arm(self._estimates, arm))
            )
            put(arm, {self._draws: log(abs(self._draws[arm])) + (wins - losses)}, games)
