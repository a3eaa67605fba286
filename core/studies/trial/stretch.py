"""Playing all steps between two looks at once."""

from banditgrid.core.kernel.memory.block import stream_for
from banditgrid.core.kernel.memory.columns import PerArm
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.world.world import World
from banditgrid.core.lanes.binomial import binomial_quantile
from banditgrid.core.lanes.flow import Variable, repeat_while
from banditgrid.core.lanes.maths import fused, minimum
from banditgrid.core.lanes.values import F64, Value, of, where
from banditgrid.core.studies.trial.learning import TrialLearner


class Stretches:
    """The arms' pulls are a multinomial, drawn as a chain of binomials.

    Each arm has a stream of its own in each stretch, and counts come by inversion. So cells that differ a little play
    nearly the same games.
    """

    def __init__(self, state: State, world: World, learner: TrialLearner, shares: PerArm) -> None:
        self._state, self._world, self._learner, self._shares = state, world, learner, shares
        self._earned, self._regret = state.slot("earned", F64), state.slot("regret", F64)
        self.pulls, self.rewards = (state.per_arm(f"{name} of the stretch", F64, None) for name in ("pulls", "rewards"))

    def play(self, start: Value, end: Value) -> dict[str, Value]:
        """The steps after `start`, in parts that nothing changes within. Gives the outcomes of a recorded step."""
        state, world, learner = self._state, self._world, self._learner
        up_to, total = state.per_arm("shares up to", F64, None), Variable.in_lanes(0, F64)
        for arm in state.each_arm(unroll=False):
            total.value += self._shares[arm]
            up_to[arm], self.pulls[arm], self.rewards[arm] = total.value, 0, 0
        played, optimal, earned = Variable(start), Variable.in_lanes(0, F64), Variable.in_lanes(0, F64)
        with repeat_while(lambda: played.value < end):
            world.change(played.value + 1)
            world.advance(0.5 * (start + 1 + end))
            stop = learner.rewards.cut(played.value, minimum(end, world.next_change - 1))
            left = Variable.in_lanes(stop - played.value, F64)
            for place in state.each_arm(unroll=False):
                arm = state.arms - 1 - place
                stream, share, gap = stream_for("stretch", played.value, arm), self._shares[arm], world.gaps[arm]
                pulls = binomial_quantile(stream.word(), left.value, where(share > 0, share / up_to[arm], 0))
                paid = learner.pay(arm, pulls, stop - played.value, stream)
                left.value -= pulls
                self.pulls[arm] += pulls
                self.rewards[arm] += paid.total
                earned.value += paid.total
                optimal.value += where(gap == 0, pulls, 0)
                self._regret.value = fused(pulls, gap, self._regret.value)
            played.value = stop
            learner.passed(stop)
        self._earned.value += earned.value
        length = of(end - start, F64)
        means = {"optimal": optimal.value / length, "reward": earned.value / length}
        return means | {"average_reward": self._earned.value, "regret": self._regret.value}
