"""What a policy has to work with. docs/policies.md describes it for authors."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from banditgrid.core.kernel.agent import choosing
from banditgrid.core.kernel.agent.estimates import Arm, Estimates, Score
from banditgrid.core.kernel.agent.groups import ArmValues
from banditgrid.core.kernel.agent.history import History
from banditgrid.core.kernel.agent.posterior import Posterior
from banditgrid.core.kernel.memory.block import fail_where, lasting_stream
from banditgrid.core.kernel.memory.state import Index, PerArm, Slot, State
from banditgrid.core.kernel.memory.tape import Tape, Taped
from banditgrid.core.lanes.flow import argument
from banditgrid.core.lanes.maths import below, exp, log, log1p, maximum, minimum, threshold
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.values import F64, U32, Kind, Value, of, where
from banditgrid.core.spec.agent import AgentSpec

_LONGEST_UNROLLED = 2.95  # nanoseconds for ten arms; longer scores compile slowly and gain nothing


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
        steps: int,
        binary: bool,
    ) -> None:
        self._policy, self._state, self._history, self._tape, self._steps = policy, state, history, tape, steps
        self.estimates, self.kind, self.binary = estimates, state.variant.kind, binary
        self.step = argument("first_step")
        self._stream: Stream | None = None
        self._draws = 0

    @property
    def t(self) -> Value:
        return self.step.to(self.kind)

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
            return log1p(self._total(lambda arm: arm.n))
        return log(self.t if learning.window is None else minimum(self.t, self.number(learning.window)))

    def number(self, number: float | str, kind: Kind | None = None) -> Value:
        """One of the policy's parameters, in this cell."""
        return self._state.numbers.read(number).to(kind or self.kind)

    def arm(self, index: Index) -> Arm:
        return Arm(self.estimates, index)

    def each_arm(self, unroll: bool = True) -> Iterator[Arm]:
        return map(self.arm, self._state.each_arm(unroll))

    def mean_of_others(self, arm: Value, score: Score) -> Value:
        """Over all arms but `arm`; 0 if there are none."""
        total = self._total(lambda other: where(arm == of(other.index, U32), 0, score(other)))
        return total / maximum(self.arms - 1, 1)

    def keep(self, term: Score) -> Score:
        """`term`, worked out only when its arm learns. It may use that arm, `number`, `steps` and `arms`."""
        return self.estimates.keep(term)

    def highest(self, score: Score) -> Value:
        """The arm with the highest score, under the agent's rule for ties."""
        return choosing.highest(self._state, self._tabulated(score), self._policy.ties, self._pick)

    def highest_draw(self, posterior: Callable[[Arm], Posterior]) -> Value:
        """The arm whose draw from its posterior is the highest."""
        return self.highest(lambda arm: posterior(arm).draw(self.random))

    def any_arm(self) -> Value:
        return below(self._state.arms, self._pick())

    def explore(self, probability: Value, otherwise: Value) -> Value:
        """Any arm with this probability, and else the given one."""
        return where(self.chance(probability), self.any_arm(), otherwise)

    def chance(self, probability: Value) -> Value:
        return self._luck().chance(threshold(probability))

    def in_proportion(self, weight: Score) -> Lottery:
        arm, total = self._drawn(self._tabulated(weight))
        return Lottery(arm, weight, total)

    def softmax(self, score: Score) -> Lottery:
        """In proportion to exp(score)."""
        scores = self._tabulated(score)
        top = choosing.greatest(scores)
        return self.in_proportion(self.table(lambda arm: exp(scores[arm.index] - top)))

    def greatest(self, score: Score) -> Value:
        """The highest score itself. For rare use: nothing is kept for it."""
        return choosing.greatest(
            ArmValues(self._state, lambda index: score(Arm(self.estimates, index, {})), unroll=False)
        )

    def refresh(self) -> None:
        """Work out again all that is kept, after something else that it uses has changed."""
        self.estimates.refresh()

    def table(self, score: Score) -> Score:
        """`score`, worked out for all arms now. A long chain of steps runs faster as several tables."""

        def copied(arm: Arm) -> Value:
            value = score(arm)
            return Value(value.code, value.kind)  # no longer tied to a column, which may be written later

        column = self._tabulated(copied)
        return lambda arm: column[arm.index]

    @property
    def random(self) -> Stream:
        """For any number of draws."""
        self._stream = self._stream or lasting_stream(self._state, "agent")
        return self._stream

    @property
    def draws_freely(self) -> bool:
        return self._stream is not None

    def value(self, name: str, kind: Kind | None = None, initial: float = 0) -> Slot:
        """A number of the policy's own that lasts through a game."""
        return self._state.slot(f"own {name}", kind or self.kind, initial)

    def per_arm(self, name: str, kind: Kind | None = None, initial: float = 0) -> PerArm:
        return self._state.per_arm(f"own {name}", kind or self.kind, initial)

    def note(self, name: str, value: Value, arm: Arm | None = None) -> None:
        """Keep a number, or one for each arm, until this pull's reward arrives."""
        self._history.write(f"own {name}", self.step, value.spread(), arm.index if arm else None)

    def fail_where(self, condition: Value, message: str) -> None:
        """End the experiment if `condition` holds in any game."""
        fail_where(self._state, condition, f"the agent {self._policy.name!r} failed: {message}")

    def _tabulated(self, score: Score) -> ArmValues:
        unroll = bool(self._policy.nanoseconds(10) <= _LONGEST_UNROLLED)
        return ArmValues(self._state, lambda index: score(self.arm(index)).spread(), unroll)

    def _total(self, score: Score) -> Value:
        return choosing.total_of(lambda index: score(self.arm(index)), self._state.each_arm())

    def _drawn(self, weights: ArmValues) -> tuple[Value, Value]:
        return choosing.by_lot(self._state, weights, self._luck().uniform(F64))

    def _luck(self) -> Taped:
        self._draws += 1
        return Taped(self._tape, f"luck {self._draws}", self.step)

    def _pick(self) -> Value:
        """One word serves ties and exploration, since a step needs only one of them."""
        return Taped(self._tape, "pick", self.step).word()
