"""The game loop: change, pull, learn, drift, turnover. Running this code writes the routines of one kernel."""

from contextlib import ExitStack

from banditgrid.core.kernel.agent import player, scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.checked import CheckedAgent
from banditgrid.core.kernel.agent.feedback import Learner
from banditgrid.core.kernel.agent.knowledge.context import Contexts
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Estimates
from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.agent.policy import policy_of
from banditgrid.core.kernel.agent.restarts import Restarts
from banditgrid.core.kernel.memory.block import each_strip
from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.kernel.program import Program
from banditgrid.core.kernel.transcript import PULL, Replay, write_line
from banditgrid.core.kernel.world.tables import Replayed, world_of
from banditgrid.core.lanes.flow import when
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import U32, Value
from banditgrid.core.lanes.written import measured
from banditgrid.core.studies.game.ending import Ending
from banditgrid.core.studies.game.scoring import Scorer, StoppingScorer

_SHORT_CHOICE = 30  # vector operations


class GameLoop:
    def __init__(self, program: Program) -> None:
        shape = program.shape
        self._shape, self._spec, self._program, self._state = shape, shape.spec, program, program.state
        self._policy = policy_of(shape.spec, 0)
        program.state.steady = self._policy.steady and shape.lineup.still and not target().gpu
        self._world = world_of(program.state, program.tape, shape)

    def write(self) -> None:
        program = self._program
        # Writing a part shows what memory and random numbers it needs, so what prepares them is written after it.
        with program.routine("start"), each_strip():
            self._world.start()
            with program.routine("play"):
                agent, scorer = self._play()
            with program.routine("finish"), each_strip():
                scorer.finish(self._policy.ties, agent.estimates)
            agent.start()

    def _play(self) -> tuple[Agent, Scorer]:
        spec, policy, state, world, lineup = self._spec, self._policy, self._state, self._world, self._shape.lineup
        learning, recorder = policy.learning_in(spec.bandit.sign < 0, lineup.binary), self._program.recorder
        lasting = learning.window is not None or not spec.feedback.immediate
        history = History(state, self._shape.waiting, lasting)
        binary = lineup.binary and not policy.common("range")
        estimates = Estimates(state, "agent", learning, binary and policy.plain_rewards)
        agent_type = Agent if policy.built_in else CheckedAgent
        contexts = (
            Contexts(world.features, history, state.variant.kind, learning.intercept) if policy.contextual else None
        )
        agent = agent_type(policy, state, estimates, history, self._program.tape, spec.steps, binary, contexts)
        ending = Ending(self._shape, state, world, policy, history) if self._shape.decides else None
        restart = policy.common("restart")
        restarts = Restarts(agent, state, history, restart, self._shape.restart_ring) if restart else None
        learner = Learner(state, history, spec, policy, ending.learn if ending else None, restarts)
        scorer = (StoppingScorer if policy.stops else Scorer)(self._shape, self._program, world, ending)
        recorder.begin()
        for step in agent.each_step():
            with recorder.turn(step), ExitStack() as strips:
                strips.enter_context(each_strip())
                world.change(step)
                world.advance(step)
                with scorer.playing(step):
                    arm, operations = measured(lambda: self._choose(agent, history))
                    long = state.variant.arms != 2 or operations > _SHORT_CHOICE
                    if long and not policy.stops and not contexts:  # a model is best updated while it is in the cache
                        arm = self._in_a_new_loop(strips, arm)
                    reward = world.pay(arm, step)
                    observed = player.observe(policy, agent, agent.scaled(reward))
                    complete = observed is reward and not lasting and learning.discount is None and not restarts
                    if restarts:
                        restarts.pay(step, reward)
                    with scorer.scoring(arm, reward, estimates if complete else None) as games:
                        learner.learn(agent, arm, observed, games)
                    if ending and policy.stops:
                        ending.judge(agent)
                    if restarts:
                        restarts.restart()
                if state.variant.watched:
                    self._write_down(agent, *scorer.pull)
                if spec.bandit.drift or spec.bandit.turnover is not None:
                    with when(step < state.numbers.whole(spec.steps)):
                        self._move_on(agent, learner, scorer)
                strips.close()
                scorer.close()
        return agent, scorer

    def _choose(self, agent: Agent, history: History) -> Value:
        def choose() -> Value:
            agent.see()
            return player.choose(self._policy, agent)

        def for_a_row(waiting: Value) -> Value:
            with scope.only(waiting), scope.repeated(), history.only(waiting):
                return choose()

        return self._world.replay(agent.step, for_a_row) if isinstance(self._world, Replayed) else choose()

    def _in_a_new_loop(self, strips: ExitStack, arm: Value) -> Value:
        """A step is one long chain. Cut in two loops, the processor overlaps more strips in each."""
        pulled = self._state.slot("pulled", U32)
        pulled.value = arm
        strips.close()
        strips.enter_context(each_strip())
        return pulled.value

    def _move_on(self, agent: Agent, learner: Learner, scorer: Scorer) -> None:
        self._world.drift()
        if self._spec.bandit.turnover is not None:
            with self._world.turnover(agent.step) as (arm, only):
                scorer.retire(arm, only)
                learner.forget(agent, arm, only)

    def _write_down(self, agent: Agent, pulled: Value, reward: Value) -> None:
        def of_arm(index: Index) -> list[Value]:
            arm = Arm(agent.estimates, index, {})
            return [
                self._world.means[index],
                self._world.pay(index, agent.step),
                agent.estimates.unscaled(arm.q),
                arm.n,
            ]

        self._state.slot(PULL, U32).value = pulled
        write_line(Replay, self._state, agent.step, [pulled, reward], of_arm, self._world.features)
