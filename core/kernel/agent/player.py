"""Calling a policy to play a step."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.operands import as_condition, as_value
from banditgrid.core.kernel.agent.policy import Policy
from banditgrid.core.kernel.decision import Verdict
from banditgrid.core.lanes.maths import minimum
from banditgrid.core.lanes.values import BOOL, F64, I64, Value, of, where


def choose(policy: Policy, agent: Agent) -> Value:
    """The arm to pull: the next in turn if that is forced, any arm with chance epsilon, and else the policy's."""
    with agent.playing():
        forced, epsilon = list(_in_turn(policy, agent)), policy.exploring(agent)
        free = reduce(lambda free, turn: free & ~turn.forced.spread(), forced, of(True, BOOL))
        with scope.only(free):
            arm = own_choice(policy, agent)
        if epsilon is not None:
            arm = agent.explore(epsilon, arm)
        for turn in forced:
            arm = where(turn.forced, turn.arm, arm)
        arm = agent.pulled(arm)
        if forced or epsilon is not None:
            policy.overruled(agent, arm, free.to(F64) if epsilon is None else where(free, 1 - epsilon, 0))
        return arm


class _Turn(NamedTuple):
    forced: Value
    arm: Value


def _in_turn(policy: Policy, agent: Agent) -> Iterator[_Turn]:
    """The later ones prevail."""
    if (restart := policy.common("restart")) and restart.every is not None:
        place = agent.in_turn(minimum(agent.number(restart.every, F64), 2**32))
        yield _Turn(place < agent.arms, place)
    if (burn_in := policy.common("burn_in")) is not None:
        yield _Turn(agent.age <= agent.number(burn_in, F64), agent.in_turn())


def own_choice(policy: Policy, agent: Agent) -> Value:
    arm = policy.choose(agent)
    if not isinstance(arm, Value | int):
        raise TypeError(f"choose() must return an arm, not {type(arm).__name__}")
    return arm if isinstance(arm, Value) else of(arm, I64)


def observe(policy: Policy, agent: Agent, reward: Value) -> Value:
    """What the agent learns: `reward` itself, if the policy leaves it alone."""
    with agent.playing():
        observed = policy.observe(agent, reward)
        return reward if observed is reward else agent.observed(observed)


def verdict(policy: Policy, agent: Agent) -> Verdict:
    """Of a policy that stops by itself."""
    with agent.playing():
        stops, won, choice = policy.verdict(agent)
        stops = as_condition(stops).spread()
        with scope.only(stops):
            return Verdict(stops, stops & as_condition(won), agent.pulled(as_value(choice)))
