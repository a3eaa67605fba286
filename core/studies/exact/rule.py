"""A policy's own `choose`, run with a state in each lane, to give the chance that it pulls the second arm."""

import threading
from typing import NamedTuple

from cachetools import LRUCache, cached
from llvmlite import ir

from banditgrid.core.kernel.agent import player
from banditgrid.core.kernel.agent.knowledge.estimates import Estimates
from banditgrid.core.kernel.agent.knowledge.history import History
from banditgrid.core.kernel.agent.knowledge.totals import RewardSums
from banditgrid.core.kernel.agent.policy import policy_of
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.lanes.flow import Address, argument, parameters_of, routine, span
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import F64, LANES, lane_numbers
from banditgrid.core.planning.blanks import Blanks
from banditgrid.core.planning.variants import Variant
from banditgrid.core.spec.model import Spec
from banditgrid.core.studies.exact.choosers import Enumerating, Mixing

_KEPT_RULES = 64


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
            estimates = Estimates(
                state, "agent", policy.learning_in(spec.bandit.sign < 0, binary=True), binary=True, keeping=False
            )
            chooser_type = Mixing if policy.built_in else Enumerating
            chooser = chooser_type(policy, state, estimates, History(state, 1, False), Tape(), spec.steps, binary=True)
            totals = estimates.totals
            assert isinstance(totals, RewardSums)
            pulls = argument("first_pulls"), argument("second_pulls")
            rows = (pulls[1] + LANES) // LANES
            for wins in span(0, pulls[0] + 1):
                for row in span(0, rows):
                    for arm, total in enumerate((wins, row * LANES + lane_numbers())):
                        totals.counts[arm], totals.sums[arm] = pulls[arm], total
                    Array("chances", F64).set_row(
                        wins * rows + row, chooser.second_arm(lambda: player.choose(policy, chooser))
                    )
        self.failures = chooser.causes
        """By minus the chance that stands for each."""
        self.source = str(module)


@cached(LRUCache(_KEPT_RULES), key=Blanks.key, lock=threading.Lock())
def rule_of(blanks: Blanks, agent: int) -> Rule:
    """Agents that differ only in their numbers share one."""
    return Rule(blanks.spec(agent), 0)
