"""From what the arms pay to what the rule and the policy know at a look."""

from collections.abc import Callable
from typing import TypeVar

from banditgrid.core.errors import SpecError
from banditgrid.core.kernel.agent import player, scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.checked import CheckedAgent
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Estimates
from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.agent.knowledge.totals import RewardSums
from banditgrid.core.kernel.agent.policy import Policy
from banditgrid.core.kernel.ledger import Ledger
from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.sample import RunningSample, Sample, one_by_one
from banditgrid.core.lanes.values import F64, Value, of, where
from banditgrid.core.lanes.written import draft
from banditgrid.core.spec.agent import Learning
from banditgrid.core.spec.scale import Scale
from banditgrid.core.spec.trial import GlrStop
from banditgrid.core.studies.trial.arrivals import Arrivals, Delayed, Lagging
from banditgrid.core.studies.trial.timetable import Timetable

A = TypeVar("A", bound=Agent)


class Summaries(Estimates):
    """Estimates that are read off each arm's sample, and not built up reward by reward."""

    def __init__(self, state: State, learning: Learning, known: Callable[[Index], Sample]) -> None:
        self._known = known
        super().__init__(state, "agent", learning, binary=False, keeping=False)

    def learn(self) -> None:
        assert isinstance(self.totals, RewardSums)
        for arm in self._state.each_arm(unroll=False):
            sample = self._known(arm)
            self.totals.counts[arm], self.totals.sums[arm] = sample.n, sample.total

    def sample(self, arm: Arm) -> Sample:
        return self._known(arm.index)

    def _variance(self, arm: Arm) -> Value:
        sample = self._known(arm.index)
        return sample.scatter / sample.n


class TrialLearner:
    """A policy that observes something else than a reward gets a ledger of its own, and its pulls go one by one."""

    def __init__(
        self, shape: Shape, policy: Policy, state: State, tape: Tape, world: World, timetable: Timetable
    ) -> None:
        self._spec, self._policy, self._state, self._tape = shape.spec, policy, state, tape
        self._world, self._timetable, self._binary = world, timetable, shape.lineup.binary
        self._feedback, self._losses = shape.spec.feedback, shape.spec.bandit.sign < 0
        self.estimates = Summaries(state, policy.learning_in(self._losses, self._binary), self._learnt)
        self.observer = self.agent(Agent if policy.built_in else CheckedAgent)
        self.rewards = self._arrivals(Ledger(state, "paid", self._binary))
        self._all = [self.rewards]
        with draft():
            reward = of(0, F64).spread()
            observes = self._observed(reward) is not reward
        if observes:
            if self._feedback.lag:
                cause = f"'lag' hides wins, but a {policy.policy} agent observes something else; use 'delay'"
                raise SpecError.at(("feedback", "lag"), cause)
            self._all.append(self._arrivals(Ledger(state, "observed", False)))

    def agent(self, kind: Callable[..., A]) -> A:
        """One that goes by these estimates."""
        history, wins = History(self._state, 1, False), self._binary and not self._policy.common("range")
        return kind(self._policy, self._state, self.estimates, history, self._tape, self._spec.steps, wins)

    def _arrivals(self, ledger: Ledger) -> Arrivals:
        if self._feedback.lag:
            return Lagging(ledger, self._state, self._feedback.lag)
        return Delayed(ledger, self._state, self._timetable) if self._feedback.delay else Arrivals(ledger)

    def _observed(self, reward: Value) -> Value:
        with scope.repeated():
            return player.observe(self._policy, self.observer, reward)

    def _learnt(self, arm: Index) -> Sample:
        known = self._all[-1].known(arm)
        if len(self._all) > 1 or self.estimates.scale == Scale():
            return known
        zero, unit = self.estimates.line()
        return known.mapped(-zero / unit, 1 / unit)

    def pay(self, arm: Index, n: Value, length: Value, stream: Stream) -> Sample:
        """The rewards of an arm's n pulls in `length` steps."""
        if len(self._all) == 1:
            paid = self._world.paid(arm, n, stream)
        else:
            observed = RunningSample()

            def pull() -> Value:
                count = stream.needed.to(F64)
                reward = self._world.paid(arm, count, stream).total
                with scope.only(stream.needed):
                    learnt = self._observed(self.observer.scaled(reward))
                    observed.add(Sample.equal(count, where(stream.needed, learnt, 0)))
                return reward

            paid = one_by_one(stream, n, pull)
            self._all[-1].add(arm, observed.sample, length, stream)
        self.rewards.add(arm, paid, length, stream)
        return paid

    def judged(self, arm: Index) -> Sample:
        """What a rule knows of an arm. Losses are turned around, within [0, 1] if the rule needs that."""
        known, unit = self.rewards.known(arm), self._binary or isinstance(self._policy.common("stop"), GlrStop)
        return known.mapped(int(unit), -1) if self._losses else known

    def passed(self, step: Value) -> None:
        for arrivals in self._all:
            arrivals.passed(step)

    def learn(self, look: Value, last: Value) -> None:
        for arrivals in self._all:
            arrivals.learn(look, last)
        self.estimates.learn()
