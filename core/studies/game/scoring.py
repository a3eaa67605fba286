"""Turning a block of games into statistics."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from banditgrid.core.kernel.agent.choice import choosing
from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Estimates, Score
from banditgrid.core.kernel.memory.block import each_strip
from banditgrid.core.kernel.memory.columns import Index, Slot, put
from banditgrid.core.kernel.program import Program
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.kernel.world.gaps import OneGap
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.maths import fused
from banditgrid.core.lanes.values import BOOL, F64, U32, Value, of, where
from banditgrid.core.spec.agent import Learning
from banditgrid.core.studies.game.ending import Ending


class Scorer:
    """For an agent that plays every step. It has an `ending` if another agent can stop."""

    pull: tuple[Value, Value]
    """The arm and the reward that the present step counts."""
    _kept: tuple[Slot, Slot] | None = None

    def __init__(self, shape: Shape, program: Program, world: World, ending: Ending | None) -> None:
        self._state, self._recorder, self._tape = program.state, program.recorder, program.tape
        self._world, self._lineup, self._flags, self._ending = world, shape.lineup, shape.spec.recording, ending
        self._steps, self._turnover = shape.spec.steps, shape.spec.bandit.turnover is not None

    @contextmanager
    def playing(self, step: Value) -> Iterator[None]:
        """Around all that the agent does in a step."""
        self._step = step
        yield
        self._record_shares()

    @contextmanager
    def scoring(self, arm: Value, reward: Value, complete: Estimates | None) -> Iterator[Value]:
        """The agent learns in the body, in the games given. Its estimates are `complete` if they hold all as paid."""
        self.pull, optimal = (arm, reward), self._world.gaps.none(arm)
        # Two arms that stay as they are need no running sums: the ledger gives them when they are recorded.
        running = not (self._state.variant.arms == 2 and self._lineup.still)
        if running or self._flags.average:
            sums = self._added(reward, self._world.gaps[arm])
        with when(self._recorder.due):
            if running:
                self._record(optimal, self._paid(reward), sums)
            else:
                self._kept = self._state.slot("last arm", U32), self._state.slot("last reward", reward.kind)
                self._kept[0].value, self._kept[1].value = arm, reward
        with self._counting(arm, reward, complete, always := of(True, BOOL)):
            yield always

    def close(self) -> None:
        """Call it once all strips have played the step. Recording in their own loop would slow its short chain."""
        if self._kept:
            with when(self._recorder.due), each_strip():
                arm, reward = (slot.value for slot in self._kept)
                first, second = Arm(self._ledger, 0), Arm(self._ledger, 1)
                sums = {name: self._sum(name).value for name in ("optimal", "reward") if self._flags.average}
                sums["average_reward"] = (first.total + second.total).to(F64)
                sums["regret"] = cast(OneGap, self._world.gaps).regret(lambda worse: Arm(self._ledger, worse).n)
                self._record(self._world.gaps.none(arm), self._paid(reward), sums)

    def _paid(self, reward: Value) -> Value:
        return reward > 0 if self._lineup.binary else reward

    def _sum(self, name: str) -> Slot:
        return self._state.slot(f"sum of {name}", F64)

    @contextmanager
    def _counting(self, arm: Value, reward: Value, complete: Estimates | None, games: Value) -> Iterator[None]:
        self._own_ledger = complete is None
        self._ledger = complete or Estimates(self._state, "ledger", Learning(), self._lineup.binary)
        if self._ending:
            self._ending.pay(self._step, arm, reward, self._ledger)
        yield
        if self._own_ledger:
            self._ledger.add(arm, reward, games)

    def _terms(self, reward: Value, gap: Value) -> dict[str, Value]:
        """What a step adds to each running sum."""
        averaged = {"optimal": (gap == 0).to(F64), "reward": reward} if self._flags.average else {}
        return {"average_reward": reward, "regret": gap, **averaged}

    def _added(self, reward: Value, gap: Value, only: Value | None = None) -> dict[str, Value]:
        sums = {}
        for name, term in self._terms(reward, gap).items():
            total = self._sum(name)
            total.value = sums[name] = total.value + (term if only is None else where(only, term, 0))
        return sums

    def _record(self, optimal: Value, reward: Value, sums: dict[str, Value]) -> None:
        values = {"optimal": optimal, "reward": reward} | sums | self._world.measured()
        if self._flags.average:
            length = self._growth("step", self._step.to(F64))
            values |= {name: self._growth(name, sums[name]) / length for name in ("optimal", "reward")}
        self._recorder.step(values | (self._ending.decision.so_far() if self._ending else {}))

    def _growth(self, name: str, total: Value) -> Value:
        """Since the recorded step before."""
        recorded = self._state.slot(f"recorded {name}", F64)
        before, recorded.value = recorded.value, total
        return total - before

    def _record_shares(self) -> None:
        if self._flags.shares:
            with when(self._recorder.due):
                for arm in self._state.each_arm(unroll=False):
                    self._recorder.step_arm(arm, {"share": self._pulls(arm, self._step)})

    def _pulls(self, arm: Index, step: Value) -> Value:
        """Of all arms that have stood at this place."""
        pulls = Arm(self._ledger, arm).n.to(F64)
        return pulls + self._state.per_arm("retired", F64)[arm] if self._turnover else pulls

    def retire(self, arm: Value, only: Value) -> None:
        """Call it before the agent forgets the arm. Its pulls still count toward its place's share."""
        retired = self._state.per_arm("retired", F64)
        put(arm, {retired: retired[arm] + Arm(self._ledger, arm).n}, only)
        if self._ending:
            self._ending.retire(arm, only)
        if self._own_ledger:
            self._ledger.forget(arm, only)

    def finish(self, ties: str, estimates: Estimates) -> None:
        def highest(of: Estimates, score: Score) -> Value:
            scores = ArmValues(self._state, lambda index: score(Arm(of, index, {})))
            return choosing.highest(self._state, scores, ties, lambda: pick(self._tape.once("identified")))

        pick = choosing.pick_among(self._state)
        last = self._state.numbers.read(self._steps)
        leader = highest(self._ledger, lambda arm: where(arm.n > 0, self._world.merit(arm.total / arm.n), -math.inf))
        self._recorder.run({"identified": self._world.gaps.none(leader)})
        for arm in self._state.each_arm(unroll=False):
            own, pulls = Arm(self._ledger, arm), self._pulls(arm, last)
            self._recorder.arm(arm, {"share": pulls})
            if self._flags.runs and not self._ending:
                mean = own.total.to(F64) / own.n
                self._recorder.arm(arm, {"pulls": pulls, "mean": mean, "true_mean": self._world.means[arm]})
        if self._ending:
            self._ending.finish(highest(estimates, lambda arm: arm.q), last, self._recorder)


class StoppingScorer(Scorer):
    """For an agent that can stop. The steps that remain go to its choice, and each counts that arm's true mean.

    So they need no draws. In a world that stays as it is they are all alike, and only the recorded ones take time.
    """

    _ending: Ending

    @contextmanager
    def playing(self, step: Value) -> Iterator[None]:
        self._step, decision, still = step, self._ending.decision, self._lineup.still
        going, choice = decision.going, decision.choice.value
        self._arm, self._reward = Variable(choice), Variable.in_lanes(0, F64)
        with when(going):
            yield
        arm, reward = self.pull = self._arm.value, where(going, self._reward.value, self._world.means[choice])
        gap = self._world.gaps[arm]
        if not still:
            self._added(reward, gap)
        with when(self._recorder.due):
            terms = self._terms(reward, gap)
            sums = {name: self._sum(name).value for name in terms}
            if still:
                sums = {name: fused(self._after(step), term, sums[name]) for name, term in terms.items()}
            self._record(gap == 0, reward, sums)
        self._record_shares()
        if still and not self._state.variant.watched:
            self._recorder.rest(~decision.going.any())

    @contextmanager
    def scoring(self, arm: Value, reward: Value, complete: Estimates | None) -> Iterator[Value]:
        going = self._ending.decision.going
        self._arm.value = where(going, arm, self._arm.value)
        self._reward.value = reward
        if self._lineup.still:
            self._added(reward.to(F64), self._world.gaps[arm], going)
        with self._counting(arm, reward, complete, going):
            yield going

    def _after(self, step: Value) -> Value:
        """The steps since the stop."""
        return where(self._ending.decision.going, 0, step.to(F64) - self._ending.decision.size.value)

    def _pulls(self, arm: Index, step: Value) -> Value:
        chosen = self._ending.decision.choice.value == of(arm, U32)
        return super()._pulls(arm, step) + where(chosen, self._after(step), 0)
