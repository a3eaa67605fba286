"""Turning a block of games into statistics."""

import math

from banditgrid.core.kernel import choosing
from banditgrid.core.kernel.block import FIRST_SHARE, IDENTIFIED, TOTALS, counted, stream_for
from banditgrid.core.kernel.estimates import Arm, Estimates
from banditgrid.core.kernel.state import Index, State, put
from banditgrid.core.kernel.world import World
from banditgrid.core.lanes.flow import when
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import BOOL, F64, I64, Value, of, where
from banditgrid.core.lineup import Lineup
from banditgrid.core.spec.policy import Learning
from banditgrid.core.tables import METRICS

_POINTS, _MOMENTS, _FINALS = Array("points", I64), Array("moments", F64), Array("finals", F64)


class Scorer:
    """`ledger` is the agent's own estimates, if they hold every reward as it was paid."""

    def __init__(self, state: State, world: World, lineup: Lineup, points: int, ledger: Estimates | None) -> None:
        self._state, self._world, self._binary, self._points = state, world, lineup.binary, points
        self._own_ledger = ledger is None
        self._ledger = ledger or Estimates(state, "ledger", Learning(), lineup.binary)
        # Two arms that stay as they are need no running sums: the ledger gives them when they are recorded.
        self._running = not (state.variant.arms == 2 and lineup.still)
        self._retired = False

    def score(self, step: Value, arm: Value, reward: Value) -> None:
        if self._own_ledger:
            self._ledger.add(arm, reward, of(True, BOOL))
        state, point = self._state, self._state.slot("point", I64, in_lanes=False)
        if self._running:
            earned, regret = state.slot("earned", F64), state.slot("regret", F64)
            gap = self._world.gap(arm)
            earned.value += reward
            regret.value += gap
        with when(step == _POINTS[point.value]):
            if self._running:
                sums = earned.value, regret.value
            else:
                gap, (n, total) = self._world.gap(arm), (self._ledger.n, self._ledger.total)
                sums = total[0].to(F64) + total[1], n[0] * self._world.gap(0) + n[1] * self._world.gap(1)
            self._record(point.value, [gap == 0, reward > 0 if self._binary else reward, *sums])
            point.value += 1

    def _record(self, point: Value, metrics: list[Value]) -> None:
        """Moments are [shift, sum, sum of squares][point][metric], with the sums taken around the shift."""
        points = self._state.numbers.whole(self._points, "points")
        for place, metric in enumerate(metrics):
            if metric.kind == BOOL:
                count = (metric & counted()).sum().to(F64)
                moments = of(0, F64), count, count
            else:
                deviation = where(counted(), metric - metric.lane(0), 0)
                moments = metric.lane(0), deviation.sum(), (deviation * deviation).sum()
            for order, moment in enumerate(moments):
                _MOMENTS[(order * points + point) * len(METRICS) + place] = moment
        with when(point == points - 1, likely=False):
            for place, metric in enumerate(metrics):
                _FINALS.set_row(place, metric)

    def retire(self, arm: Value, only: Value) -> None:
        """Call it before the agent forgets the arm. Its pulls still count toward its place's share."""
        self._retired, retired = True, self._state.per_arm("retired", F64)
        put(arm, {retired: retired[arm] + self._ledger.n[arm]}, only)
        if self._own_ledger:
            self._ledger.forget(arm, only)

    def finish(self, ties: str) -> None:
        def sample_mean(index: Index) -> Value:
            arm = Arm(self._ledger, index)
            return where(arm.n > 0, arm.total / arm.n, -math.inf)

        state, means = self._state, choosing.tabulated(self._state, sample_mean)
        leader = choosing.highest(state, means, ties, lambda: stream_for("identified").word())
        TOTALS[IDENTIFIED] += ((self._world.gap(leader) == 0) & counted()).sum()
        for arm in state.each_arm(unroll=False):
            pulls = self._ledger.n[arm].to(F64)
            if self._retired:
                pulls += state.per_arm("retired", F64)[arm]
            TOTALS[arm + FIRST_SHARE] += where(counted(), pulls, 0).sum()
