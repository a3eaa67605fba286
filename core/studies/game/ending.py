"""How a game comes to its decision: by the agent's rule or policy after any step, or else after the last."""

from banditgrid.core.kernel.agent import player, scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Estimates
from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.agent.policy import Policy, Pull
from banditgrid.core.kernel.decision import Decision, Verdict
from banditgrid.core.kernel.glr import Average, glr_verdict
from banditgrid.core.kernel.ledger import Ledger
from banditgrid.core.kernel.memory.columns import Index, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.recorder import Recorder
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.kernel.timed import number_at
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import BOOL, F64, Value, of
from banditgrid.core.spec.trial import LEVEL


class Ending:
    def __init__(self, shape: Shape, state: State, world: World, policy: Policy, history: History) -> None:
        self._state, self._name, self._stop, self._history = state, policy.name, policy.common("stop"), history
        self._policy = policy
        self._losses = shape.spec.bandit.sign < 0
        self._samples = None if shape.lineup.binary else Ledger(state, "paid", binary=False)
        late = self._stop and not shape.spec.feedback.immediate
        self._known = Ledger(state, "known", shape.lineup.binary) if late else None
        self._retired = state.per_arm("retired before the end", F64)
        self.decision = Decision(state, world, against_control=False)

    def pay(self, step: Value, arm: Value, reward: Value, totals: Estimates) -> None:
        """`totals` will hold the reward too. Of 0s and 1s, there is nothing more to know."""
        self._totals = totals
        if self._samples:
            self._samples.add(arm, Sample.equal(1, reward), self.decision.going)
        if self._known:
            self._history.write("paid", step, reward)

    def _paid(self, index: Index) -> Sample:
        arm = Arm(self._totals, index)
        return self._samples[index] if self._samples else Sample.of_wins(arm.n.to(F64), arm.total.to(F64))

    def learn(self, pull: Pull, step: Value) -> None:
        """The rule sees the reward of a `step` when the agent does, but as it was paid."""
        if self._known:
            self._known.add(pull.arm, Sample.equal(1, self._history.read("paid", step)), pull.counts)

    def judge(self, agent: Agent) -> None:
        """After the agent has learnt: by its rule, and then by its policy."""
        verdicts = [self._verdict(agent.step)] if self._stop else []
        if self._policy.stops_itself:
            with scope.only(self.decision.going):
                verdicts.append(player.verdict(self._policy, agent))
        for verdict in verdicts:
            self.decision.take(verdict, agent.step, of(False, BOOL), self._paid)

    def _verdict(self, step: Value) -> Verdict:
        def average(arm: Index) -> Average:
            known = self._known[arm] if self._known else self._paid(arm)
            return Average(known.n, 1 - known.mean if self._losses else known.mean)

        delta = number_at(self._state, self._stop.delta, step, LEVEL, f"the delta of the agent {self._name!r}")
        leader, won = glr_verdict(lambda: self._state.each_arm(unroll=False), average, delta)
        return Verdict(won, won, leader)

    def retire(self, arm: Value, only: Value) -> None:
        put(arm, {self._retired: self._retired[arm] + self._paid(arm).n}, only & self.decision.going)
        for ledger in filter(None, (self._samples, self._known)):
            ledger.forget(arm, only)

    def finish(self, favourite: Value, last: Value, recorder: Recorder) -> None:
        """The runs that are still going choose the `favourite`."""
        never = of(False, BOOL)
        self.decision.take(Verdict(never, never, favourite), last, ~never, self._paid)
        self.decision.finish(recorder, self._retired.__getitem__)
