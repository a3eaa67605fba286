"""What a policy has to work with. docs/policies.md describes it for authors."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, cast

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.choice import choosing
from banditgrid.core.kernel.agent.choice.draws import Draws
from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.agent.choice.odds import BetaOdds
from banditgrid.core.kernel.agent.knowledge.context import AgentContext, Contexts
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Estimates, Score
from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.agent.knowledge.posterior import Beta, Normal, Posterior
from banditgrid.core.kernel.agent.knowledge.ridge import Ridge
from banditgrid.core.kernel.agent.operands import as_value
from banditgrid.core.kernel.memory.block import fail_where
from banditgrid.core.kernel.memory.columns import Index, PerArm
from banditgrid.core.kernel.memory.state import Initial, State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.kernel.timed import out_of_range, worked_out
from banditgrid.core.lanes.flow import Variable, argument, instructions, span
from banditgrid.core.lanes.maths import below, exp, floor, log, log1p, maximum, minimum
from banditgrid.core.lanes.memory import Elsewhere
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import BOOL, F32, F64, U32, Kind, Operand, Value, of, where
from banditgrid.core.lanes.written import draft
from banditgrid.core.spec.agent import AgentSpec
from banditgrid.core.spec.domains import leaves
from banditgrid.core.spec.family import stacked
from banditgrid.core.spec.formulas.arithmetic import shape_of, uses_t

_LONGEST_UNROLLED = 125  # instructions; a longer score compiles slowly and gains nothing


class Lottery(NamedTuple):
    """The arm drawn, each arm's weight, and the sum of the weights."""

    arm: Value
    weight: Score
    total: Value


class Agent:
    """The agent of every lane, at one step."""

    def __init__(
        self,
        policy: AgentSpec,
        state: State,
        estimates: Estimates,
        history: History,
        tape: Tape,
        steps: int | str,
        binary: bool,
        contexts: Contexts | None = None,
    ) -> None:
        self._policy, self._state, self._history, self._steps = policy, state, history, steps
        self.estimates, self.kind, self.binary, self.ties = estimates, state.variant.kind, binary, policy.ties
        self.step = argument("first_step")
        self._log_step: Value | None = None
        self.restarted = state.slot("restarted", F64) if policy.common("restart") else None
        """The step after which it last forgot all, or 0."""
        self.draws = Draws(state, tape, lambda: self.step)
        self._contexts = contexts
        self.ridge: Ridge | None = None
        if contexts:
            self.ridge = Ridge(state, estimates, contexts, policy.learning().ridge or 0, lambda: self.step)

    @contextmanager
    def playing(self) -> Iterator[None]:
        """The policy's own code is called in here."""
        yield
        self.draws.separate()

    def start(self) -> None:
        """Write the start of a game, once its steps are written."""
        self.draws.start()
        if self.ridge:
            self.ridge.forget(None, of(True, BOOL))
        with self.playing(), scope.repeated():  # what is kept is the policy's code too
            self._state.reset()

    def each_step(self) -> Iterator[Value]:
        """Loop over the steps of one call. Scores wait for ln t, so that is worked out a step ahead."""
        ahead = Variable(log(self.step.to(self.kind)))
        for step in span(argument("first_step"), argument("stop_step")):
            self.step, self._log_step, ahead.value = step, ahead.value, log((step + 1).to(self.kind))
            yield step

    def see(self) -> None:
        """Take in the world's context, before a choice."""
        if self._contexts and self.ridge:
            self._contexts.see(self.step)
            self.ridge.outdate()

    def pulled(self, arm: Value) -> Value:
        """Takes what `choose` returns."""
        return minimum(arm.to(U32).spread(), self._state.last_arm())  # even if rewards have overflowed to NaN

    def observed(self, reward: Value) -> Value:
        """Takes what `observe` returns."""
        return reward

    @property
    def t(self) -> Value:
        return self.age.to(self.kind)

    @property
    def age(self) -> Value:
        """t in 64 bits. Unlike `step`, it starts again after a restart."""
        return self.step.to(F64) - self.restarted.value if self.restarted else self.step.to(F64)

    @property
    def best(self) -> Value:
        """The highest Q."""
        return self.greatest(lambda arm: arm.q)

    @property
    def steps(self) -> Value:
        return self.number(self._steps)

    @property
    def arms(self) -> Value:
        return self._state.arms.to(self.kind)

    @property
    def log_t(self) -> Value:
        """ln t, or what a window or a discount makes of it."""
        learning = self._policy.learning()
        if learning.discount is not None:
            return log1p(self.total(lambda arm: arm.n))
        if learning.window is not None:
            return log(minimum(self.t, self.number(learning.window)))
        return log(self.t) if self.restarted or self._log_step is None else self._log_step

    @property
    def context(self) -> AgentContext:
        """The present one."""
        return self.context_at(self.step)

    def context_at(self, step: Value) -> AgentContext:
        if not self._contexts:
            raise TypeError("only a subclass of Contextual sees the context")
        return self._contexts.at(step)

    @property
    def model(self) -> Ridge:
        if not self.ridge:
            raise TypeError("only a subclass of Contextual has a model")
        return self.ridge

    @property
    def mirrored(self) -> bool:
        """The rewards are losses, which it learns as gains."""
        return self.estimates.scale.mirrors

    def number(self, number: float | str, kind: Kind | None = None) -> Value:
        """One of the policy's parameters, in this cell and at this step."""
        value = (
            self._at_step(number) if isinstance(number, str) and uses_t(number) else self._state.numbers.read(number)
        )
        return value.to(kind or self.kind)

    def number_of(self, arm: Arm, numbers: float | str | list[float | str], kind: Kind | None = None) -> Value:
        """The same for a parameter that may be a list, with a number for each arm."""
        if not isinstance(numbers, list):
            return self.number(numbers, kind)
        if numbers not in self._policy.lists().values():
            raise TypeError("a parameter that may be a list needs BY_ARM in its annotation")
        listed = partial(self.estimates.listed, lambda lookup: stacked(lookup, numbers), tuple(numbers))
        return arm.read(lambda arm: listed(arm.index, kind or self.kind))

    def scaled(self, reward: Value) -> Value:
        """A reward or a guess in the user's terms, as the agent learns it."""
        return self.estimates.scaled(reward)

    def arm(self, index: Index) -> Arm:
        return Arm(self.estimates, index)

    def each_arm(self, unroll: bool = True) -> Iterator[Arm]:
        return map(partial(Arm, self.estimates), scope.loop(self._state.each_arm(unroll)))

    def total(self, score: Score, kind: Kind = F64) -> Value:
        return choosing.total_of(self._by_index(score), self._state.each_arm(), kind)

    def mean_of_others(self, arm: Value, score: Score) -> Value:
        """Over all arms but `arm`; 0 if there are none."""
        total = self.total(lambda other: where(arm == of(other.index, U32), 0, score(other)))
        return total / maximum(self.arms - 1, 1)

    def keep(self, term: Score) -> Score:
        """`term`, worked out only when its arm learns. It may use that arm, `number`, `steps` and `arms`."""
        return self.estimates.keep(term)

    def highest(self, score: Score) -> Value:
        """The arm with the highest score, under the agent's rule for ties."""
        scores, by_luck = self._tabulated(score), self.ties == "random"
        word = self.draws.word() if by_luck else of(0, U32)
        arm = self._highest(scores, word)
        if by_luck:
            self.draws.broke_tie(arm, word)
        return arm

    def highest_draw(self, posterior: Callable[[Arm], Posterior]) -> Value:
        """The arm whose draw from its posterior is the highest. A `Beta` is kept, as by `keep`."""
        with draft():
            normal = isinstance(posterior(self.arm(0)), Normal)
        if normal or self._state.variant.engine == 1:  # which drew one arm's beta after another's
            return self.highest(lambda arm: posterior(arm).draw(self.random))
        with scope.repeated():
            odds = BetaOdds(self._state, self.estimates, cast(Callable[[Arm], Beta], posterior)).draw(self.random)
        return self.highest(lambda arm: arm[odds])

    def any_arm(self) -> Value:
        return self._arm_for(self.draws.word())

    def in_turn(self, period: Value | None = None) -> Value:
        """(t - 1) modulo K, or another `period`."""
        if period is None and not self.restarted:
            return ((self.step - 1) % self._state.arms).to(U32)
        period = self.arms if period is None else period  # processors would divide whole numbers one lane at a time
        return ((self.age - 1) - period * floor((self.age - 1) / period)).to(U32)

    def either(self, probability: Operand, first: Operand, second: Operand) -> Value:
        """The `first` arm with this probability, and else the `second`."""
        return where(self.chance(probability), first, second)

    def given(self, arm: Value, choose: Callable[[Arm], Value]) -> Value:
        """A choice that depends on an arm that was picked before."""
        return choose(self.arm(arm))

    def explore(self, probability: Operand, otherwise: Operand) -> Value:
        """Any arm with this probability, and else the given one."""
        exploring = self.chance(probability)
        return where(exploring, self._arm_for(self.draws.word_replacing(otherwise)), otherwise)

    def chance(self, probability: Operand) -> Value:
        return self.draws.chance(as_value(probability))

    def in_proportion(self, weight: Score) -> Lottery:
        arm, total = self._drawn(self._tabulated(weight))
        return Lottery(arm, weight, total)

    def softmax(self, score: Score) -> Lottery:
        """In proportion to exp(score)."""
        scores = self._tabulated(score)
        top = self._greatest(scores)
        return self.in_proportion(self.table(lambda arm: exp(scores[arm.index] - top)))

    def greatest(self, score: Score, rarely: bool = False) -> Value:
        """The highest score itself. If it is asked for `rarely`, nothing is kept for it."""
        if not rarely:
            return self._greatest(self._tabulated(score))
        scores = self._by_index(lambda arm: score(Arm(self.estimates, arm.index, {})))
        return self._greatest(ArmValues(self._state, scores, unroll=False))

    def refresh(self) -> None:
        """Work out again all that is kept, after something else that it uses has changed."""
        with scope.repeated():
            self.estimates.refresh(scope.mask())

    def table(self, score: Score) -> Score:
        """`score`, worked out for all arms now. A long chain of steps runs faster as several tables."""

        def copied(arm: Arm) -> Value:
            value = as_value(score(arm))
            return Value(value.code, value.kind)  # no longer tied to a column, which may be written later

        column = self._tabulated(copied, real=False)
        return lambda arm: arm.read(lambda arm: column[arm.index])

    @property
    def random(self) -> Stream:
        """For any number of draws."""
        return self.draws.stream()

    def value(self, name: str, kind: Kind | None = None, initial: float = 0) -> scope.Masked:
        """A number of the policy's own that lasts through a game."""
        return scope.Masked(self._state.slot(f"own {name}", kind or self.kind, initial))

    def per_arm(self, name: str, kind: Kind | None = None, initial: Initial = 0) -> PerArm:
        return self._state.per_arm(f"own {name}", kind or self.kind, initial)

    def scratch(self, kind: Kind | None = None) -> PerArm:
        """A column to work in. It must be written before it is read, in each call of the policy."""
        return self._state.scratch(kind or self.kind)

    def precomputed(self, index: Operand) -> Value:
        """An entry of the policy's table, or NaN if it has no such one."""
        if (table := self._policy.precomputed(self.mirrored)) is None:
            raise TypeError("`agent.precomputed` reads the table that the policy's method `precomputed` describes")
        address, size = self._state.numbers.locate(table)
        index = as_value(index).spread()
        inside = index < size.to(U32) if index.kind == U32 else (index >= 0) & (index < size)
        return where(inside, Elsewhere("", F64, address).gather(where(inside, index, 0).to(U32), inside), math.nan)

    def note(self, name: str, value: Operand, arm: Arm | None = None) -> None:
        """Keep a number, or one for each arm, until this pull's reward arrives."""
        self._history.write(f"own {name}", self.step, as_value(value).spread(), arm.index if arm else None)

    def fail_where(self, condition: Value, message: str) -> None:
        """End the experiment if `condition` holds in any game."""
        self._fail(condition, f"the agent {self._policy.name!r} failed: {message}")

    def _arm_for(self, word: Value) -> Value:
        return below(self._state.variant.arms or self._state.arms, word)

    def _fail(self, condition: Value, message: str, step: Operand = 0) -> None:
        fail_where(self._state, scope.masked(condition), message, step)

    def _at_step(self, text: str) -> Value:
        shape, given = shape_of(text)
        for location, number, domain in leaves(self._policy):
            if number == text:
                value, outside = worked_out(shape, map(self._state.numbers.read, given), self.age, domain)
                what = f"the {location[-1]} of the agent {self._policy.name!r}"
                self._fail(outside, out_of_range(what, text, domain), self.step)
        return value

    def _by_index(self, score: Score, real: bool = True) -> Callable[[Index], Value]:
        def scored(index: Index) -> Value:
            with scope.repeated():
                value = as_value(score(Arm(self.estimates, index))).spread()
            return value.to(F64) if real and value.kind < F32 else value

        return scored

    def _tabulated(self, score: Score, real: bool = True) -> ArmValues:
        scores, unroll = self._by_index(score, real), False
        if self._state.variant.arms:
            with draft():
                scores(0)
                unroll = instructions() <= _LONGEST_UNROLLED
        return ArmValues(self._state, scores, unroll)

    def _highest(self, scores: ArmValues, word: Value) -> Value:
        return choosing.highest(self._state, scores, self.ties, lambda: word)

    def _greatest(self, scores: ArmValues) -> Value:
        return choosing.greatest(scores)

    def _drawn(self, weights: ArmValues) -> tuple[Value, Value]:
        return self.draws.by_lot(weights)
