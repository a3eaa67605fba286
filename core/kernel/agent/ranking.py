"""The arms with the lowest scores, found without sorting, which lanes could not do in step."""

import math
from collections.abc import Iterator

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.knowledge.estimates import Arm
from banditgrid.core.kernel.agent.scope import repeat_while, when
from banditgrid.core.kernel.memory.columns import PerArm
from banditgrid.core.lanes.flow import Variable
from banditgrid.core.lanes.maths import maximum, minimum
from banditgrid.core.lanes.values import Value, where


def lowest(agent: Agent, count: Value, scores: PerArm) -> Iterator[Arm]:
    """Loop over so many arms, passing over any whose score is NaN. The agent's rule for ties settles the last ones."""
    cut = _ranked(agent, count, scores)
    wanted = Variable(count - agent.total(lambda arm: (arm[scores] < cut).to(agent.kind), agent.kind))
    tied = Variable(agent.total(lambda arm: (arm[scores] == cut).to(agent.kind), agent.kind))
    for arm in agent.each_arm(unroll=False):
        taken, equal = Variable(arm[scores] < cut), arm[scores] == cut
        with when(equal):
            if agent.ties == "random":
                picked = equal & agent.chance(wanted.value / tied.value)
            else:
                picked = equal & (wanted.value >= (1 if agent.ties == "first" else tied.value))
            taken.value |= picked
            wanted.value, tied.value = wanted.value - picked.to(agent.kind), tied.value - equal.to(agent.kind)
        with when(taken.value):
            yield arm


def _ranked(agent: Agent, rank: Value, scores: PerArm) -> Value:
    """The score of this rank from below. Each bisection ends on scores that occur, so few distinct ones take few."""
    low, high = Variable.in_lanes(math.inf, agent.kind), Variable.in_lanes(-math.inf, agent.kind)
    for arm in agent.each_arm(unroll=False):
        low.value, high.value = minimum(arm[scores], low.value), maximum(arm[scores], high.value)
    with repeat_while(lambda: low.value < high.value):
        middle = 0.5 * low.value + 0.5 * high.value
        middle = where(middle < high.value, maximum(middle, low.value), low.value)
        under, over, within = Variable(low.value), Variable(high.value), Variable.in_lanes(0, agent.kind)
        for arm in agent.each_arm(unroll=False):
            score = arm[scores]
            under.value = maximum(where(score <= middle, score, -math.inf), under.value)
            over.value = minimum(where(score > middle, score, math.inf), over.value)
            within.value += (score <= middle).to(agent.kind)
        enough = within.value >= rank
        low.value, high.value = where(enough, low.value, over.value), where(enough, under.value, high.value)
    return low.value
