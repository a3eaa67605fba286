"""A draw from every arm's beta posterior, by Marsaglia and Tsang's method (2000) for two gammas at once.

A gamma of shape d + 1/3 is d (1 + y)^3, where y is a normal number over 3 sqrt(d), unless that is rejected. Most pairs
pass a test with no logarithm. The others wait in a list for each game, so the loops over arms never branch on a draw.
"""

from collections.abc import Callable
from typing import NamedTuple

from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Estimates
from banditgrid.core.kernel.agent.knowledge.posterior import Beta
from banditgrid.core.kernel.memory.columns import Index, PerArm, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, repeat_while, when
from banditgrid.core.lanes.maths import fused, log, minimum
from banditgrid.core.lanes.random import Stream, attempts
from banditgrid.core.lanes.samplers import gamma_constants, gamma_excess
from banditgrid.core.lanes.values import U32, Kind, Value, of, where

_NO_ARM = 2**32 - 1


class _Variates(NamedTuple):
    first: Value
    second: Value
    """Normal numbers."""
    uniform: Value
    """A uniform one."""

    @classmethod
    def drawn(cls, stream: Stream, kind: Kind) -> "_Variates":
        return cls(stream.normal().to(kind), stream.normal().to(kind), stream.uniform(kind))


class _Proposal(NamedTuple):
    first: Value
    second: Value
    """1 / (3 sqrt(d)) of each gamma."""
    scale: Value
    """The ratio of their d."""

    def odds(self, variates: _Variates) -> Value:
        wins, losses = fused(self.first, variates.first, 1), fused(self.second, variates.second, 1)
        root = wins / losses
        return (self.scale * root) * (root * root)

    def surely_accepts(self, variates: _Variates) -> Value:
        """Each gamma is rejected with a chance below (z y)² / (12 min(1 + y, 1))."""
        least = minimum(minimum(fused(self.first, variates.first, 1), fused(self.second, variates.second, 1)), 1)
        first, second = (
            self.first * (variates.first * variates.first),
            self.second * (variates.second * variates.second),
        )
        return (12 * variates.uniform) * least > fused(first, first, second * second)

    def accepts(self, variates: _Variates) -> Value:
        first, second = self.first * variates.first, self.second * variates.second
        log_chance = gamma_excess(first) / (self.first * self.first) + gamma_excess(second) / (
            self.second * self.second
        )
        return (minimum(first, second) > -1) & (3 * log(1 - variates.uniform) < log_chance)


class BetaOdds:
    """`posterior` is worked out only when its arm learns."""

    def __init__(self, state: State, estimates: Estimates, posterior: Callable[[Arm], Beta]) -> None:
        self._state, self._estimates, self._posterior, self._kind = state, estimates, posterior, estimates.kind
        self._kept = [
            estimates.keep(lambda arm: gamma_constants(self._shapes(arm).a)[1]),
            estimates.keep(lambda arm: gamma_constants(self._shapes(arm).b)[1]),
            estimates.keep(
                lambda arm: gamma_constants(self._shapes(arm).a)[0] / gamma_constants(self._shapes(arm).b)[0]
            ),
        ]
        self._least_shape = estimates.keep(lambda arm: minimum(*self._shapes(arm)))
        self._luck = [state.temporary(self._kind) for _ in _Variates._fields]
        self._odds, self._next = state.temporary(self._kind), state.temporary(U32)

    def draw(self, source: Stream) -> PerArm:
        """For each arm, a number that ranks as its draw does."""
        stream, unroll = Stream.of(source.words, source.needed), self._state.variant.arms == 2
        for arm in self._state.each_arm(unroll):
            put(arm, dict(zip(self._luck, _Variates.drawn(stream, self._kind), strict=True)))
        pending, least = Variable.in_lanes(_NO_ARM, U32), Variable.in_lanes(1, self._kind)
        for arm in self._state.each_arm(unroll):
            proposal, variates = self._read(arm)
            put(arm, {self._odds: proposal.odds(variates), self._next: pending.value})
            pending.value = where(proposal.surely_accepts(variates), pending.value, of(arm, U32))
            least.value = minimum(self._least_shape(Arm(self._estimates, arm)), least.value)
        self._settle(stream, pending)
        with when(small := stream.needed & (least.value < 1)), stream.only(small):
            self._lower_small_shapes(stream, small)
        source.words = stream.words
        return self._odds

    def _shapes(self, arm: Arm) -> Beta:
        return Beta(*(shape.to(self._kind).spread() for shape in self._posterior(arm)))

    def _read(self, arm: Index) -> tuple[_Proposal, _Variates]:
        proposal = _Proposal(*(term(Arm(self._estimates, arm)) for term in self._kept))
        return proposal, _Variates(*(column[arm] for column in self._luck))

    def _settle(self, stream: Stream, pending: Variable) -> None:
        with repeat_while(lambda: stream.needed & (pending.value != _NO_ARM)):
            listed, arm = pending.value != _NO_ARM, minimum(pending.value, self._state.last_arm())
            proposal, first = self._read(arm)
            held, waiting = [Variable(value) for value in first], Variable(stream.needed & listed)
            with attempts(waiting):
                variates = _Variates(*(variable.value for variable in held))
                rejected = waiting.value & ~proposal.accepts(variates)
                with stream.only(waiting.value):
                    fresh = _Variates.drawn(stream, self._kind)
                for variable, new, old in zip(held, fresh, variates, strict=True):
                    variable.value = where(rejected, new, old)
                waiting.value = rejected & ~proposal.surely_accepts(fresh)
            put(arm, {self._odds: proposal.odds(_Variates(*(variable.value for variable in held)))}, listed)
            pending.value = where(listed, self._next[arm], _NO_ARM)

    def _lower_small_shapes(self, stream: Stream, games: Value) -> None:
        """A shape below 1 was drawn as that plus 1. Its true draws may be too small for a float, but not their logs."""
        for arm in self._state.each_arm(unroll=False):
            wins, losses = (
                where(shape < 1, log(stream.uniform(self._kind)) / shape, 0)
                for shape in self._shapes(Arm(self._estimates, arm))
            )
            put(arm, {self._odds: log(self._odds[arm]) + (wins - losses)}, games)
