"""Calling a policy to play a step."""

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.policy import Policy
from banditgrid.core.lanes.values import Value


def choose(policy: Policy, agent: Agent) -> Value:
    """The arm to pull."""
    with agent.playing():
        return agent.pulled(policy.choose(agent))


def observe(policy: Policy, agent: Agent, reward: Value) -> Value:
    """What the agent learns: `reward` itself, if the policy leaves it alone."""
    with agent.playing():
        observed = policy.observe(agent, reward)
        return reward if observed is reward else agent.observed(observed)
