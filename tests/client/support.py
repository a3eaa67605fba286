"""Specs whose results follow from arithmetic."""

from tests.support.studies import study

LOYAL = """
from typing import Literal

from banditgrid.core.toolkit import U32, Policy, of


class Loyal(Policy):
    policy: Literal["loyal"]

    def choose(self, agent):
        return of(ARM, U32)
"""
"""It always pulls the arm that stands in place of ARM."""
LOYAL_SPEC = {
    "seed": 1,
    "runs": 10,
    "steps": 10,
    "bandit": {"arms": [{"family": "constant", "value": [10, 20, 30]}]},
    "agents": [{"policy": "loyal"}],
}


def certain(**changes):
    """Arm 0 pays `left`, 0 or 1, and arm 1 always pays 1. Nobody explores, and ties go to the first or the last arm.

    So `first` stays on arm 0, and loses 1 - left at every step. `last` stays on arm 1, and loses nothing.
    """
    return (
        study(
            name="Certain",
            steps=10,
            grid={"left": [0, 1]},
            bandit={"arms": [{"family": "bernoulli", "p": ["$left", 1]}]},
            agents=[
                {"name": ties, "policy": "epsilon_greedy", "epsilon": 0, "ties": ties} for ties in ("first", "last")
            ],
        )
        | changes
    )


def with_formula(formula):
    return certain(agents=[{"policy": "index", "formula": formula}])


def failing():
    return with_formula("sqrt(mean - 2)")
