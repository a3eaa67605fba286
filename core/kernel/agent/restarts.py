"""`restart`: the change detection of M-UCB (Cao, Wen, Kveton and Xie, 2019), around any policy."""

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.memory.columns import put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import when
from banditgrid.core.lanes.values import F64, U32, Value, of, where
from banditgrid.core.spec.agent import Restart


class Restarts:
    """Keeps each arm's running sum of rewards after each of its last `length` ones, a power of two."""

    def __init__(self, agent: Agent, state: State, history: History, restart: Restart, length: int) -> None:
        assert agent.restarted
        self._agent = agent
        self._state, self._history, self._restart, self._length = state, history, restart, length
        self._last, self._due = agent.restarted, state.slot("restart due", U32)
        self._n, self._total = state.per_arm("agent watched n", U32), state.per_arm("agent watched total", F64)
        self._sums = state.rows(F64, state.most_arms * length)

    @property
    def last(self) -> Value:
        """The step after which the agent last restarted, or 0."""
        return self._last.value

    def pay(self, step: Value, reward: Value) -> None:
        """The threshold is in the user's terms, so rewards are kept as they were paid."""
        self._history.write("watched", step, reward.to(F64).spread())

    def learn(self, arm: Value, step: Value, counts: Value) -> None:
        numbers, sums = self._state.numbers, self._sums()
        length, window = numbers.whole(self._length).to(U32), numbers.read(self._restart.window)
        n, total = self._n[arm] + 1, self._total[arm] + self._history.read("watched", step)

        def row(count: Value) -> Value:
            return arm * length + (count & (length - 1))

        half = where(window <= length, window, 0).to(U32) >> 1  # a window that is longer than the game never fills
        middle, start = sums.gather_rows(row(n - half)), where(n > window, sums.gather_rows(row(n - 2 * half)), 0)
        changed = (
            counts & (n >= window) & (abs((total - middle) - (middle - start)) > numbers.read(self._restart.threshold))
        )
        self._due.value |= changed.to(U32)
        sums.scatter_rows(row(n), total, counts)
        put(arm, {self._n: n, self._total: total}, counts)

    def forget(self, arm: Value, only: Value) -> None:
        put(arm, {self._n: 0, self._total: 0}, only)

    def restart(self) -> None:
        """At the end of a step, and written after all else, when all of the agent's memory is known."""
        with when(due := self._due.value != 0, likely=False):
            with self._agent.playing(), scope.repeated():
                self._state.reset(("agent ", "own "), due)
            if self._agent.ridge:
                self._agent.ridge.forget(None, due)
            self._last.value = where(due, self._agent.step, self._last.value)
            self._due.value = of(0, U32)
