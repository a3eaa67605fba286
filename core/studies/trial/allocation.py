"""Setting the shares of a stretch: the policy's chances, and then the agent's keys in their order."""

from collections.abc import Callable

from banditgrid.core.kernel.agent.estimates import Arm, Estimates
from banditgrid.core.kernel.agent.history import History
from banditgrid.core.kernel.agent.policy import Policy
from banditgrid.core.kernel.agent.totals import Sums
from banditgrid.core.kernel.memory.state import Index, PerArm, State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import Value
from banditgrid.core.planning.setup import Setup
from banditgrid.core.studies.trial.beliefs import BeliefsOf
from banditgrid.core.studies.trial.chances import ChanceAgent
from banditgrid.core.studies.trial.look import Look
from banditgrid.core.studies.trial.shares import Shares


class Summaries(Estimates):
    """Estimates that are read off each arm's sample, and not built up reward by reward."""

    def __init__(self, state: State, policy: Policy, binary: bool, known: Callable[[Index], Sample]) -> None:
        self._known = known
        super().__init__(state, "agent", policy.learning(), binary, keeping=False)

    def learn(self) -> None:
        assert isinstance(self.totals, Sums)
        for arm in self._state.each_arm(unroll=False):
            sample = self._known(arm)
            self.totals.counts[arm], self.totals.sums[arm] = sample.n, sample.total

    def _variance(self, arm: Arm) -> Value:
        sample = self._known(arm.index)
        return sample.scatter / sample.n


class Allocator:
    def __init__(
        self, setup: Setup, policy: Policy, state: State, tape: Tape, estimates: Estimates, beliefs: BeliefsOf
    ) -> None:
        self._policy, history = policy, History(state, 1, False)
        self.agent = ChanceAgent(
            beliefs, policy, state, estimates, history, tape, setup.spec.steps, setup.lineup.binary
        )

    def allocate(self, look: Look, column: PerArm) -> None:
        agent, policy, shares = self.agent, self._policy, Shares(look.state, column, look.active)
        agent.look, agent.step = look, look.t
        read, choice = look.state.numbers.read, policy.choose(agent)
        shares.set(lambda arm: agent.chance_of(arm, choice))
        agent.fail_where(look.any(lambda arm: ~(agent.chance_of(arm, choice) >= 0)), "its choice was NaN")
        if policy.common("power") is not None:
            shares.raise_to(look.read(policy, "power"))
        if (fixed := policy.common("control_share")) is not None:
            shares.fix(look.control, None if fixed == "sqrt" else read(fixed))
        floor, cap = policy.common("floor"), policy.common("cap")
        if floor is not None or cap is not None:
            shares.bound(read(floor or 0), read(1 if cap is None else cap))
