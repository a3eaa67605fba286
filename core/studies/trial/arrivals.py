"""How much of what each arm has paid a look knows."""

from banditgrid.core.kernel.ledger import Ledger
from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.binomial import binomial_quantile
from banditgrid.core.lanes.flow import repeat_while, when
from banditgrid.core.lanes.maths import exp, maximum, minimum
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import F64, I64, Value, where
from banditgrid.core.spec.family import Source
from banditgrid.core.studies.trial.timetable import Timetable


class Arrivals:
    """Rewards that are known as soon as they are paid."""

    def __init__(self, paid: Ledger) -> None:
        self.paid = paid

    def known(self, arm: Index) -> Sample:
        return self.paid[arm]

    def cut(self, start: Value, end: Value) -> Value:
        """Where a part of a stretch must end that could go from `start` to `end`."""
        return end

    def add(self, arm: Index, sample: Sample, length: Value, stream: Stream) -> None:
        """What an arm paid in `length` steps."""
        self.paid.add(arm, sample)

    def passed(self, step: Value) -> None:
        """All arms have paid for the steps up to this one."""

    def learn(self, look: Value, last: Value) -> None:
        """The `last` look waits for all rewards."""


class Delayed(Arrivals):
    """Stretches are cut `delay` steps before each look, and the ledger of that moment waits in a ring until then."""

    def __init__(self, paid: Ledger, state: State, timetable: Timetable) -> None:
        super().__init__(paid)
        self._state, self._timetable = state, timetable
        self._known = Ledger(state, f"{paid.name} known", paid.binary)
        self._rings = [state.rows(F64, timetable.waiting * state.most_arms) for _ in paid.columns]
        self._served = state.slot(f"{paid.name} served", I64, in_lanes=False)

    def known(self, arm: Index) -> Sample:
        return self._known[arm]

    def _next_cut(self) -> Value:
        return self._timetable.known_step(self._served.value + 1)

    def _row(self, look: Value, arm: Index) -> Value:
        return look % self._state.numbers.whole(self._timetable.waiting, "waiting") * self._state.arms + arm

    def cut(self, start: Value, end: Value) -> Value:
        return minimum(maximum(self._next_cut(), start), end)

    def passed(self, step: Value) -> None:
        with repeat_while(lambda: self._next_cut() <= step):
            self._served.value += 1
            for arm in self._state.each_arm(unroll=False):
                for ring, column in zip(self._rings, self.paid.columns.values(), strict=True):
                    ring().set_row(self._row(self._served.value, arm), column[arm])

    def learn(self, look: Value, last: Value) -> None:
        for arm in self._state.each_arm(unroll=False):
            for ring, (part, column) in zip(self._rings, self._known.columns.items(), strict=True):
                column[arm] = where(last, self.paid.columns[part][arm], ring().row(self._row(look, arm)))


class Lagging(Arrivals):
    """A win shows after an exponential time. That has no memory, so one pool holds all of an arm's unseen wins."""

    def __init__(self, paid: Ledger, state: State, lag: Source) -> None:
        super().__init__(paid)
        self._state, self._lag, self._unseen = state, lag, state.per_arm(f"{paid.name} unseen", F64)

    def known(self, arm: Index) -> Sample:
        paid = self.paid[arm]
        return Sample.of_wins(paid.n, paid.total - self._unseen[arm])

    def add(self, arm: Index, sample: Sample, length: Value, stream: Stream) -> None:
        super().add(arm, sample, length, stream)
        lags = length.to(F64) / self._state.numbers.read(self._lag, "lag")
        old = exp(-lags)
        new = where(lags > 1e-5, (1 - old) / lags, 1 - 0.5 * lags)  # a win is as likely at any of the steps
        still = binomial_quantile(stream.word(), self._unseen[arm], old)
        self._unseen[arm] = still + binomial_quantile(stream.word(), sample.total, new)

    def learn(self, look: Value, last: Value) -> None:
        with when(last):
            for arm in self._state.each_arm(unroll=False):
                self._unseen[arm] = 0
