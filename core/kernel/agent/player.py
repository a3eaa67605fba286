"""Calling a policy to play a step."""

from banditgrid.core.kernel.agent import scope
from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.policy import Policy
from banditgrid.core.lanes.values import BOOL, F64, I64, U32, Value, of, where


def choose(policy: Policy, agent: Agent) -> Value:
    """The arm to pull: the next in turn during the burn-in, any arm with chance epsilon, and else the policy's."""
    with agent.playing():
        burn_in, epsilon = policy.common("burn_in"), policy.exploring(agent)
        over = of(True, BOOL) if burn_in is None else (agent.step > agent.number(burn_in, I64)).spread()
        with scope.only(over):
            arm = own_choice(policy, agent)
        if epsilon is not None:
            arm = agent.explore(epsilon, arm)
        if burn_in is not None:
            arm = where(over, arm, ((agent.step - 1) % agent.arms.to(I64)).to(U32))
        arm = agent.pulled(arm)
        if burn_in is not None or epsilon is not None:
            policy.overruled(agent, arm, over.to(F64) if epsilon is None else where(over, 1 - epsilon, 0))
        return arm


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
