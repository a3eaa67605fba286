import math
from typing import Annotated, Literal

from banditgrid.core.toolkit import (
    PROBABILITY,
    U32,
    Agent,
    Amount,
    Arm,
    BetaPrior,
    Lookup,
    Number,
    Value,
    Variable,
    coarse,
    entropy,
    minimum,
    of,
    when,
    where,
)


class TopTwo(BetaPrior):
    """Untried arms first. Then with probability `beta` the winner of a Thompson draw, and otherwise its challenger.

    That is the arm with the least N_b kl(Q_b, M) + N_a kl(Q_a, M) against the winner b, M being their pooled mean; the
    term is 0 if its Q is no lower. T3C of Shang, de Heide, Kaufmann, Ménard and Valko (2020).
    """

    policy: Literal["top_two"]
    beta: Annotated[Number, PROBABILITY] = 0.5

    def choose(self, agent: Agent) -> Value:
        apart = agent.keep(lambda arm: arm.n * entropy(arm.q))

        def challenger(leader: Arm) -> Value:
            q, n, total, own = leader.q, leader.n, leader.total, apart(leader)

            def closeness(arm: Arm) -> Value:
                minus_term = own + apart(arm) - (n + arm.n) * entropy((total + arm.total) / (n + arm.n))
                found = where((arm.q < q) & (arm.n * n > 0), coarse(minimum(minus_term, 0), 30), 0)
                return where(of(arm.index, U32) == leader.index, -math.inf, found)

            return agent.highest(closeness)

        leader = agent.highest_draw(lambda arm: self.posterior(agent, arm))
        chosen = Variable(agent.either(agent.number(self.beta), leader, agent.given(leader, challenger)))
        with when(agent.greatest(lambda arm: -arm.n) == 0):
            chosen.value = agent.highest(lambda arm: -arm.n)
        return chosen.value

    def fits_32_bits(self, lookup: Lookup) -> bool:
        """N magnifies the rounding of the term."""
        return False

    def nanoseconds(self, arms: Amount) -> Amount:
        return 1 + 1.7 * arms
