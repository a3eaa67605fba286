"""A policy's own `choose`, run with a state in each lane, to give the chance that it pulls the second arm."""

import math
from typing import NamedTuple

from llvmlite import ir

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.estimates import Estimates, Score
from banditgrid.core.kernel.agent.groups import ArmValues
from banditgrid.core.kernel.agent.history import History
from banditgrid.core.kernel.agent.policy import policy_of
from banditgrid.core.kernel.agent.totals import Sums
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.lanes.flow import Address, Variable, argument, parameters_of, routine, span
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import BOOL, F64, LANES, Value, lane_numbers, of, where
from banditgrid.core.planning.variants import Variant
from banditgrid.core.spec.model import Spec


class ChanceAgent(Agent):
    """An agent whose choices are not arms, but chances of the second arm."""

    failed: Variable
    message = "its choice was NaN"

    def highest(self, score: Score) -> Value:
        first, second = score(self.arm(0)), score(self.arm(1))
        if_tied = {"first": 0, "random": 0.5, "last": 1}[self._policy.ties]
        return where(second == first, if_tied, (second > first).to(F64))

    def any_arm(self) -> Value:
        return of(0.5, F64)

    def explore(self, probability: Value, otherwise: Value) -> Value:
        return 0.5 * probability + (1 - probability) * otherwise

    def _drawn(self, weights: ArmValues) -> tuple[Value, Value]:
        return weights[1] / (weights[0] + weights[1]), weights[0] + weights[1]

    def fail_where(self, condition: Value, message: str) -> None:
        self.failed.value |= condition
        self.message = message


class Plane(NamedTuple):
    """The arguments of a rule's routine."""

    numbers: Address
    tables: Address
    state: Address
    chances: Address
    first_step: int
    first_pulls: int
    second_pulls: int


class Rule:
    """Its routine covers one plane of states, [wins of the first arm][wins of the second, in rows of `LANES`]."""

    def __init__(self, spec: Spec, agent: int) -> None:
        policy, module = policy_of(spec, agent), ir.Module()
        self.state = state = State(Variant(agent, F64, 2), 2, 2)
        with routine(module, "chances", *parameters_of(Plane)):
            estimates = Estimates(state, "agent", policy.learning(), binary=True, keeping=False)
            chooser = ChanceAgent(policy, state, estimates, History(state, 1, False), Tape(), spec.steps, binary=True)
            totals = estimates.totals
            assert isinstance(totals, Sums)
            pulls = argument("first_pulls"), argument("second_pulls")
            rows = (pulls[1] + LANES) // LANES
            for wins in span(0, pulls[0] + 1):
                for row in span(0, rows):
                    for arm, total in enumerate((wins, row * LANES + lane_numbers())):
                        totals.counts[arm], totals.sums[arm] = pulls[arm], total
                    chooser.failed = Variable.in_lanes(False, BOOL)
                    chance = policy.choose(chooser)
                    Array("chances", F64).set_row(wins * rows + row, where(chooser.failed.value, math.nan, chance))
        self.failure = f"the agent {policy.name!r} failed: {chooser.message}"
        self.source = str(module)
