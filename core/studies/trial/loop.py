"""A trial's loop: set shares, play a stretch, learn, stop. Running this code writes the routines of one kernel."""

import math
from functools import cache

from banditgrid.core.kernel.agent.choice import choosing
from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.agent.knowledge.estimates import Arm
from banditgrid.core.kernel.agent.policy import policy_of
from banditgrid.core.kernel.decision import Decision
from banditgrid.core.kernel.ledger import Ledger
from banditgrid.core.kernel.memory.block import each_strip
from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.kernel.program import Program
from banditgrid.core.kernel.transcript import TrialReplay, write_line
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.flow import argument, span, when
from banditgrid.core.lanes.values import F64, U32, Value, of, where
from banditgrid.core.studies.trial.allocation.allocator import Allocator
from banditgrid.core.studies.trial.integrals.beliefs import Beliefs
from banditgrid.core.studies.trial.learning import Summaries, TrialLearner
from banditgrid.core.studies.trial.look import Look
from banditgrid.core.studies.trial.rules import Judge
from banditgrid.core.studies.trial.stretch import Stretches
from banditgrid.core.studies.trial.timetable import Timetable


class TrialLoop:
    def __init__(self, program: Program) -> None:
        shape, state = program.shape, program.state
        self._shape, self._program, self._state = shape, program, state
        self._policy = policy_of(shape.spec, 0)
        self._stop = stop = self._policy.common("stop")
        self._world = World(state, program.tape, shape)
        self._timetable = Timetable(shape, state)
        self._shares = state.per_arm("share", F64, None)
        self._beliefs = cache(lambda kind: Beliefs(state, kind, getattr(stop, "loss", None) is not None))
        self._decision = Decision(state, self._world, bool(stop and stop.against_control))

    def write(self) -> None:
        program = self._program
        # Writing a part shows what memory and random numbers it needs, so what prepares them is written after it.
        with program.routine("start"), each_strip():
            self._world.start()
            with program.routine("play"):
                learner = TrialLearner(
                    self._shape, self._policy, self._state, program.tape, self._world, self._timetable
                )
                self._play(learner)
            with program.routine("finish"), each_strip():
                self._finish(learner.rewards.paid)
            learner.observer.start()

    def _look(self, number: Value, learner: TrialLearner) -> Look:
        state, timetable = self._state, self._timetable
        step, last, going = timetable.step(number), number == timetable.looks, self._decision.going
        return Look(
            state, self._program.tape, self._policy, number, step, last, going, self._world.control, learner.judged
        )

    def _play(self, learner: TrialLearner) -> None:
        shape, state, arrivals, decision = self._shape, self._state, learner.rewards, self._decision
        recorder, estimates = self._program.recorder, learner.estimates
        allocator = Allocator(self._policy, learner, self._beliefs)
        stretches = Stretches(state, self._world, learner, self._shares)
        judge = Judge(self._stop, self._timetable, self._beliefs, shape.lineup.binary)
        recorder.begin()
        for number in span(argument("first_step"), argument("stop_step")):
            with recorder.turn(number), each_strip():
                before, look = self._look(number - 1, learner), self._look(number, learner)
                with when(look.going):
                    allocator.allocate(before, self._shares)
                for arm in look.arms():
                    chosen = (decision.choice.value == of(arm, U32)).to(F64)
                    self._shares[arm] = where(look.going, self._shares[arm], chosen)
                learner.observer.step = look.step
                scores = stretches.play(before.step, look.step)
                learner.learn(number, look.last)
                with when(look.going):
                    decision.take(judge.verdict(look), look.step, look.last, arrivals.paid.__getitem__)
                with when(recorder.due):
                    recorder.step(scores | decision.so_far())
                    for arm in look.arms():
                        recorder.step_arm(arm, {"share": arrivals.paid[arm].n})
                if state.variant.watched:
                    self._write_down(self._look(number, learner), stretches, estimates)

    def _write_down(self, look: Look, stretches: Stretches, estimates: Summaries) -> None:
        def of_arm(index: Index) -> list[Value]:
            arm, played = Arm(estimates, index), (self._shares, stretches.pulls, stretches.rewards, self._world.means)
            return [*(column[index] for column in played), estimates.unscaled(arm.q), arm.n, look.active(index)]

        write_line(TrialReplay, self._state, look.number, [look.step], of_arm, self._world.features)

    def _finish(self, paid: Ledger) -> None:
        state, recorder, tape = self._state, self._program.recorder, self._program.tape

        def sample_mean(arm: Index) -> Value:
            return where((sample := paid[arm]).n > 0, self._world.merit(sample.mean), -math.inf)

        means = ArmValues(state, sample_mean, unroll=False)
        leader = choosing.highest(state, means, self._policy.ties, lambda: tape.once("identified"))
        recorder.run({"identified": self._world.gaps.none(leader)})
        for arm in state.each_arm(unroll=False):
            recorder.arm(arm, {"share": paid[arm].n})
        self._decision.finish(recorder)
