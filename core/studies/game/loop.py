"""The game loop: change, pull, learn, drift, turnover. Running this code writes the routines of one kernel."""

from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING

from llvmlite import ir

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.estimates import Arm, Estimates
from banditgrid.core.kernel.agent.feedback import Learner
from banditgrid.core.kernel.agent.history import History
from banditgrid.core.kernel.agent.policy import Policy, policy_of
from banditgrid.core.kernel.memory.block import AREAS, FIRST_SHARE, SCALARS, TOTALS, each_strip, stream_for
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.kernel.recorder import Recorder
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.flow import argument, routine, span, when
from banditgrid.core.lanes.maths import minimum
from banditgrid.core.lanes.values import U32, Value
from banditgrid.core.planning.variants import Variant
from banditgrid.core.studies.game.scoring import Scorer

if TYPE_CHECKING:
    from banditgrid.core.running.plan import Plan

_QUICK = 0.3  # nanoseconds for two arms


class Game:
    def __init__(self, plan: "Plan", variant: Variant) -> None:
        self._plan, self._spec, self._policy = plan, plan.spec, policy_of(plan.spec, variant.agent)
        self._module = ir.Module()
        self.state = State(variant, plan.lineup.epochs[0].arms, int(plan.arms.max()))
        self.tape = Tape()
        self._world = World(self.state, self.tape, plan.spec.bandit, plan.lineup, plan.patterns)
        # Writing a part shows what memory and random numbers it needs, so what prepares them is written after it.
        with self._routine("start"), each_strip():
            self._world.start()
            with self._routine("play"):
                agent, scorer = self._play()
            with self._routine("finish"), each_strip():
                if not variant.watched:
                    scorer.finish(self._policy.ties, self.tape)
            self.state.reset()
            if agent.draws_freely:
                agent.random.words = stream_for("agent").words
        with self._routine("fill"), each_strip():
            self.tape.fill()
        self.source = str(self._module)

    def _routine(self, name: str) -> AbstractContextManager[None]:
        return routine(self._module, name, AREAS, SCALARS)

    def _play(self) -> tuple[Agent, Scorer]:
        spec, policy, state, world, lineup = self._spec, self._policy, self.state, self._world, self._plan.lineup
        learning = policy.learning()
        lasting = learning.window is not None or not spec.feedback.immediate
        history = History(state, self._plan.variants.ring(state.variant.agent), lasting)
        plain = type(policy).observe is Policy.observe  # or else it may learn anything from a reward of 0 or 1
        estimates = Estimates(state, "agent", learning, lineup.binary and plain)
        agent = Agent(policy, state, estimates, history, self.tape, spec.steps, lineup.binary)
        learner = Learner(state, history, spec, policy)
        for step in span(argument("first_step"), argument("stop_step")):
            agent.step, recorder = step, Recorder(state, step, len(self._plan.steps))
            with ExitStack() as strips:
                strips.enter_context(each_strip())
                world.change(step)
                arm = minimum(policy.choose(agent).to(U32).spread(), state.last_arm())  # whatever a plug-in returns
                if state.variant.arms != 2 or policy.nanoseconds(2) > _QUICK:
                    # A step is one long chain. Cut in two loops, the processor overlaps more strips in each.
                    state.slot("pulled", U32).value = arm
                    strips.close()
                    strips.enter_context(each_strip())
                    arm = state.slot("pulled", U32).value
                reward = world.pay(arm, step)
                observed = policy.observe(agent, reward)
                complete = observed is reward and not lasting and learning.discount is None
                scorer = Scorer(state, world, lineup, estimates if complete else None)
                with scorer.scoring(recorder, arm, reward):
                    learner.learn(agent, arm, observed)
                if state.variant.watched:
                    self._write_down(agent, arm, reward)
                if not lineup.still:
                    with when(step < state.numbers.whole(spec.steps)):
                        self._move_on(agent, learner, scorer)
            recorder.close()
        return agent, scorer

    def _move_on(self, agent: Agent, learner: Learner, scorer: Scorer) -> None:
        self._world.drift()
        if self._spec.bandit.turnover is not None:
            with self._world.turnover(agent.step) as (arm, only):
                scorer.retire(arm, only)
                learner.forget(agent, arm, only)

    def _write_down(self, agent: Agent, pulled: Value, reward: Value) -> None:
        """A step's line is its pull and reward, and then each arm's true mean, payout, Q and N."""
        line = FIRST_SHARE + (agent.step - 1) * (2 + 4 * self.state.arms)
        TOTALS[line], TOTALS[line + 1] = pulled.lane(0), reward.lane(0)
        for index in self.state.each_arm(unroll=False):
            arm = Arm(agent.estimates, index, {})
            for place, value in enumerate((self._world.means[index], self._world.pay(index, agent.step), arm.q, arm.n)):
                TOTALS[line + 2 + 4 * index + place] = value.lane(0)
