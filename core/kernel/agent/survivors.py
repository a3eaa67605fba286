"""The arms that a policy has not dropped, as a ring that it goes around."""

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.checked import put
from banditgrid.core.kernel.agent.knowledge.estimates import Arm
from banditgrid.core.kernel.decision import Verdict
from banditgrid.core.lanes.values import U32, Value, of, where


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

    def verdict(self) -> Verdict:
        """The last one wins."""
        alone = self.count == 1
        return Verdict(alone, alone, self._turn.value)
