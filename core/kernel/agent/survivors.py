"""The arms that a policy has not dropped, as a ring that it goes around."""

import math
from collections.abc import Callable

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.checked import put
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Score
from banditgrid.core.kernel.agent.operands import as_value
from banditgrid.core.kernel.agent.ranking import lowest
from banditgrid.core.kernel.agent.scope import Variable, span
from banditgrid.core.kernel.decision import Verdict
from banditgrid.core.kernel.memory.columns import Index, PerArm
from banditgrid.core.lanes.values import I64, U32, Value, of, where


class Survivors:
    """All that are made for one agent are the same ring."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._turn, self._losses = agent, agent.value("survivor's turn", U32), agent.value("arms dropped")
        self._dropped = agent.per_arm("dropped", U32)
        self._after = agent.per_arm("survivor after", U32, lambda arm: where(arm + 1 < agent.arms, of(arm + 1, U32), 0))
        self._before = agent.per_arm(
            "survivor before", U32, lambda arm: where(of(arm, U32) > 0, arm, agent.arms).to(U32) - 1
        )

    @property
    def count(self) -> Value:
        return self._agent.arms - self._losses.value

    def include(self, arm: Arm) -> Value:
        return arm[self._dropped] == 0

    def next(self) -> Value:
        """The survivor whose turn it is. The turn passes on."""
        arm = self._turn.value
        self._turn.value = self._after[arm]
        return arm

    def drop(self, arm: Value) -> None:
        before, after = self._before[arm], self._after[arm]
        put(arm, {self._dropped: 1})
        put(before, {self._after: after})
        put(after, {self._before: before})
        self._turn.value = where(self._turn.value == arm, after, self._turn.value)
        self._losses.value += 1

    def drop_lowest(self, count: Value, score: Score) -> None:
        """Drop so many at once, under the agent's rule for ties."""
        agent, scores = self._agent, self._agent.scratch()
        for arm in agent.each_arm(unroll=False):
            value = as_value(score(arm)).to(agent.kind)
            agent.fail_where(self.include(arm) & (value != value), "a score was NaN")
            put(arm.index, {scores: where(self.include(arm), value, math.nan)})
        for arm in lowest(agent, count, scores):
            put(arm.index, {self._dropped: 1})
        self._losses.value += count
        self._link(self._before, lambda arm: arm.index)
        self._link(self._after, lambda arm: agent.arms.to(I64) - 1 - arm.index)
        turn = self._turn.value
        self._turn.value = where(self._dropped[turn] == 0, turn, self._after[turn])

    def _link(self, links: PerArm, order: Callable[[Arm], Index]) -> None:
        """Point each arm to the survivor that comes before it in this order. A second lap closes the ring."""
        latest = Variable.in_lanes(0, U32)
        for _ in span(0, 2):
            for index in map(order, self._agent.each_arm(unroll=False)):
                put(index, {links: latest.value})
                latest.value = where(self._dropped[index] == 0, of(index, U32), latest.value)

    def verdict(self) -> Verdict:
        """The last one wins."""
        alone = self.count == 1
        return Verdict(alone, alone, self._turn.value)
