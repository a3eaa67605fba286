"""Setting the shares of a stretch: the policy's chances, and then the agent's keys in their order."""

from functools import partial

from banditgrid.core.kernel.agent import player
from banditgrid.core.kernel.agent.policy import Policy
from banditgrid.core.kernel.memory.columns import PerArm
from banditgrid.core.lanes.flow import when
from banditgrid.core.studies.trial.allocation.chances import ChanceAgent, CheckedChanceAgent
from banditgrid.core.studies.trial.allocation.shares import Shares
from banditgrid.core.studies.trial.integrals.beliefs import BeliefsOf
from banditgrid.core.studies.trial.learning import TrialLearner
from banditgrid.core.studies.trial.look import Look


class Allocator:
    def __init__(self, policy: Policy, learner: TrialLearner, beliefs: BeliefsOf) -> None:
        self._policy = policy
        self._agent = learner.agent(partial(ChanceAgent if policy.built_in else CheckedChanceAgent, beliefs))

    def allocate(self, look: Look, column: PerArm) -> None:
        with when(over := look.step >= look.state.numbers.whole(self._policy.common("burn_in") or 0)):
            self._by_policy(look, column)
        if self._policy.common("burn_in") is not None:
            with when(~over):
                Shares(look.state, column, look.active).set(lambda _: 1)

    def _by_policy(self, look: Look, column: PerArm) -> None:
        agent, policy, shares = self._agent, self._policy, Shares(look.state, column, look.active)
        agent.look, agent.step, read = look, look.t, look.state.numbers.read
        with agent.playing():
            choice, epsilon = agent.pulled(player.own_choice(policy, agent)), policy.exploring(agent)
        shares.set(lambda arm: agent.chance_of(arm, choice))
        total = look.total(lambda arm: agent.chance_of(arm, choice))
        agent.fail_where(~(total > 0), "its choice rests on NaN or on bad weights, or is an arm that does not exist")
        if policy.common("power") is not None:
            shares.raise_to(look.read(policy, "power"))
        if epsilon is not None:
            shares.mix(epsilon)
        if (fixed := policy.common("control_share")) is not None:
            shares.fix(look.control, None if fixed == "sqrt" else read(fixed))
        floor, cap = policy.common("floor"), policy.common("cap")
        if floor is not None or cap is not None:
            shares.bound(read(floor or 0), read(1 if cap is None else cap))
