"""Specs whose results follow from arithmetic."""

from tests.support.studies import study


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
