"""What a rule or a policy has to work with at a look."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from banditgrid.core.kernel.agent.choice import choosing
from banditgrid.core.kernel.agent.choice.groups import ArmValues
from banditgrid.core.kernel.memory.columns import Index, PerArm, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.kernel.timed import number_at
from banditgrid.core.lanes.flow import Variable
from banditgrid.core.lanes.maths import maximum
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import BOOL, F64, U32, Value, of, where
from banditgrid.core.spec.agent import AgentSpec
from banditgrid.core.spec.base import Model
from banditgrid.core.spec.domains import domains


@dataclass(frozen=True, eq=False)
class Look:
    state: State
    tape: Tape
    policy: AgentSpec
    number: Value
    """From 1. The first shares are set at look 0, before any step."""
    step: Value
    last: Value
    going: Value
    """The runs that have not ended. No arm is active in the others."""
    control: Value
    known: Callable[[Index], Sample]
    """An arm's rewards, turned so that higher is better."""

    @property
    def _dropped(self) -> PerArm:
        return self.state.per_arm("dropped", U32)

    def arms(self) -> Iterator[Index]:
        return self.state.each_arm(unroll=False)

    @property
    def t(self) -> Value:
        return maximum(self.step, 1)

    def read(self, part: Model, key: str, default: float = 0) -> Value:
        """A number of the agent or of its rule, at this look."""
        number, what = getattr(part, key), f"the {key} of the agent {self.policy.name!r}"
        return number_at(self.state, default if number is None else number, self.t, domains(type(part))[key], what)

    def active(self, arm: Index) -> Value:
        return (self._dropped[arm] == 0) & self.going

    def challenger(self, arm: Index) -> Value:
        return self.active(arm) & (self.control != of(arm, U32))

    def drop(self, arm: Index, only: Value) -> None:
        put(arm, {self._dropped: 1}, only)

    def total(self, term: Callable[[Index], Value]) -> Value:
        return choosing.total_of(term, self.arms())

    def any(self, condition: Callable[[Index], Value]) -> Value:
        found = Variable.in_lanes(False, BOOL)
        for arm in self.arms():
            found.value |= condition(arm)
        return found.value

    def highest(self, score: Callable[[Index], Value], among: Callable[[Index], Value]) -> tuple[Value, Value]:
        """An arm, under the agent's rule for ties, and its score. That is minus infinity if there is none."""
        scores = ArmValues(self.state, lambda arm: where(among(arm), score(arm).to(F64), -math.inf), unroll=False)
        arm = choosing.highest(self.state, scores, self.policy.ties, lambda: self.tape.once("choice"))
        return arm, choosing.greatest(scores)

    def leader(self) -> Value:
        """The active arm with the best mean so far."""
        arm, _ = self.highest(lambda arm: where((own := self.known(arm)).n > 0, own.mean, -1e300), self.active)
        return arm
