"""Turning a block of games into statistics."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from banditgrid.core.kernel.agent import choosing
from banditgrid.core.kernel.agent.estimates import Arm, Estimates
from banditgrid.core.kernel.agent.groups import ArmValues
from banditgrid.core.kernel.memory.state import Index, State, put
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.kernel.recorder import Recorder
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.flow import when
from banditgrid.core.lanes.maths import fused
from banditgrid.core.lanes.values import BOOL, F64, Value, of, where
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.spec.agent import Learning


class Scorer:
    """`ledger` is the agent's own estimates, if they hold every reward as it was paid."""

    def __init__(
        self, state: State, world: World, lineup: Lineup, recorder: Recorder, ledger: Estimates | None
    ) -> None:
        self._state, self._world, self._binary, self._recorder = state, world, lineup.binary, recorder
        self._own_ledger = ledger is None
        self._ledger = ledger or Estimates(state, "ledger", Learning(), lineup.binary)
        # Two arms that stay as they are need no running sums: the ledger gives them when they are recorded.
        self._running = not (state.variant.arms == 2 and lineup.still)
        self._retired = False

    @contextmanager
    def scoring(self, arm: Value, reward: Value) -> Iterator[None]:
        """The agent learns in the body."""
        gap, paid = self._world.gap, reward > 0 if self._binary else reward
        if self._running:
            earned, regret, missed = self._state.slot("earned", F64), self._state.slot("regret", F64), gap(arm)
            earned.value += reward
            regret.value += missed
            with when(self._recorder.due):
                self._record(missed, paid, earned.value, regret.value)
        yield
        if self._own_ledger:
            self._ledger.add(arm, reward, of(True, BOOL))
        if not self._running:
            with when(self._recorder.due):
                first, second = Arm(self._ledger, 0), Arm(self._ledger, 1)
                lost = fused(first.n, gap(0), second.n * gap(1))
                self._record(gap(arm), paid, (first.total + second.total).to(F64), lost)

    def _record(self, gap: Value, reward: Value, earned: Value, regret: Value) -> None:
        self._recorder.step({"optimal": gap == 0, "reward": reward, "average_reward": earned, "regret": regret})

    def retire(self, arm: Value, only: Value) -> None:
        """Call it before the agent forgets the arm. Its pulls still count toward its place's share."""
        self._retired, retired = True, self._state.per_arm("retired", F64)
        put(arm, {retired: retired[arm] + Arm(self._ledger, arm).n}, only)
        if self._own_ledger:
            self._ledger.forget(arm, only)

    def finish(self, ties: str, tape: Tape) -> None:
        def sample_mean(index: Index) -> Value:
            arm = Arm(self._ledger, index)
            return where(arm.n > 0, self._world.merit(arm.total / arm.n), -math.inf)

        state, means = self._state, ArmValues(self._state, sample_mean)
        leader = choosing.highest(state, means, ties, lambda: tape.once("identified"))
        self._recorder.run({"identified": self._world.gap(leader) == 0})
        for arm in state.each_arm(unroll=False):
            pulls = Arm(self._ledger, arm).n.to(F64)
            if self._retired:
                pulls += state.per_arm("retired", F64)[arm]
            self._recorder.arm(arm, {"share": pulls})
