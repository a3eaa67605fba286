"""When rewards reach the agent, and when they leave its window."""

from collections.abc import Callable
from typing import TypeAlias

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.agent.policy import Policy, Pull
from banditgrid.core.kernel.agent.restarts import Restarts
from banditgrid.core.kernel.memory.columns import put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import span, when
from banditgrid.core.lanes.values import BOOL, F64, I64, Value, of
from banditgrid.core.spec.model import Spec

OnLateReward: TypeAlias = Callable[[Pull, Value], None]
"""Is told of each pull that is learnt late, and of its step."""


class Learner:
    def __init__(
        self,
        state: State,
        history: History,
        spec: Spec,
        policy: Policy,
        on_late_reward: OnLateReward | None,
        restarts: Restarts | None,
    ) -> None:
        self._on_late_reward, self._restarts = on_late_reward, restarts
        self._state, self._history, self._feedback, self._policy = state, history, spec.feedback, policy
        self._window = policy.learning().window
        self._born = state.per_arm("born", F64) if history.lasting and spec.bandit.turnover is not None else None

    def learn(self, agent: Agent, arm: Value, reward: Value, games: Value) -> None:
        """A reward that is learnt at once counts only in these `games`, which have not stopped."""
        with agent.playing(), scope.repeated():  # a batch brings several rewards in one step
            self._deliver(agent, arm, reward, games)

    def forget(self, agent: Agent, arm: Value, only: Value) -> None:
        if self._born:
            put(arm, {self._born: agent.step}, only)
        if self._restarts:
            self._restarts.forget(arm, only)
        with agent.playing(), scope.only(only), scope.repeated():
            agent.estimates.forget(arm, only)
            if agent.ridge:
                agent.ridge.forget(arm, only)
            self._policy.forget(agent, arm, only)

    def _deliver(self, agent: Agent, arm: Value, reward: Value, games: Value) -> None:
        step, numbers = agent.step, self._state.numbers
        agent.estimates.fade()
        if not self._history.lasting:
            self._learn(agent, Pull(arm, reward.to(agent.kind), games, step, self._history, agent))
            return
        self._history.write("arm", step, arm)
        self._history.write("reward", step, reward.to(agent.kind))
        learnt = self._state.slot("learnt", I64, in_lanes=False)
        leaving = None if self._window is None else step - numbers.whole(self._window)
        if leaving is not None:
            with when((leaving >= 1) & (leaving <= learnt.value)):
                pull = self._pull(agent, leaving, of(True, BOOL))
                agent.estimates.add(pull.arm, pull.reward, pull.counts, sign=-1)
        waited = self._state.slot("waited", I64, in_lanes=False)
        waited.value += 1
        with when(waited.value == numbers.whole(self._feedback.batch)):
            waited.value = of(0, I64)
            for due in span(learnt.value + 1, step - numbers.whole(self._feedback.delay) + 1):
                self._learn(agent, pull := self._pull(agent, due, of(True, BOOL) if leaving is None else due > leaving))
                if self._on_late_reward:
                    self._on_late_reward(pull, due)
                learnt.value = due

    def _pull(self, agent: Agent, step: Value, counts: Value) -> Pull:
        arm, reward = self._history.read("arm", step), self._history.read("reward", step)
        if self._restarts:
            counts &= step > self._restarts.last
        return Pull(
            arm, reward, counts & (step > self._born[arm]) if self._born else counts, step, self._history, agent
        )

    def _learn(self, agent: Agent, pull: Pull) -> None:
        agent.estimates.add(pull.arm, pull.reward, pull.counts)
        if agent.ridge:
            agent.ridge.add(pull.arm, pull.context, pull.reward, pull.counts)
        self._policy.learn(agent, pull)
        if self._restarts:
            self._restarts.learn(pull.arm, pull._step, pull.counts)
