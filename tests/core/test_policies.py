"""Each built-in policy against the plain reading of its rule in reference.py."""

import numpy as np
import pytest
from scipy import stats

from tests.core import reference
from tests.core.games import (
    BELLS,
    BETA_FORMULA,
    BETAS,
    BRANCHING_FORMULA,
    BUILT_IN,
    DRAWN_BELLS,
    LATE,
    RANDOM_FORMULA,
    STOPPING,
    UPHEAVAL,
    VARIANCE_FORMULA,
    game,
)
from tests.core.support import SIGMAS, assert_near, coins, curves, games, run

ANY_ARMS = [policy for policy in BUILT_IN if policy not in (*STOPPING, "bayes_optimal")]
DRAWING = ["thompson", "gaussian_thompson", "top_two"]
# The others go by Q and N alone, so a changing world finds nothing in them that it would not find in `ucb`.
WITH_MEMORY = ["ucb", "ucb_tuned", "softmax", "gradient", "exp3", "tsallis_inf", "explore_then_commit", "thompson"]
# Cases in which an agent's chances follow from the rewards alone, so that each single pull can be judged.
TRACEABLE = {
    **{policy: game(policy) for policy in ANY_ARMS if policy not in DRAWING},
    "bayes_optimal": game("bayes_optimal", {"a": [1, 0.5]}, coins(0.4, 0.6), steps=16),
    "priors of bayes_ucb": game("bayes_ucb", {"a": [0.3, 1, 20], "b": [0.4, 3, 10]}),
    "shared weights": game("exp3", {"share": 0.05}),
    "branches": game("index", {"formula": BRANCHING_FORMULA, "params": {}}),
    "first tie": game("greedy", {"ties": "first", "initial": 1}),
    "last tie": game("ucb", {"ties": "last"}),
    "decimal guess": game("greedy", {"initial": 0.2, "initial_weight": 1}),
    "guess per arm": game("epsilon_greedy", {"initial": [0.9, 0.3, 0.1234], "initial_weight": 2.5}),
    "ucb with a guess": game("ucb", {"c": 0.3, "initial": 0.8, "initial_weight": 3}),
    "step size": game("epsilon_greedy", {"step_size": 0.3, "initial": 6}, BELLS),
    "softmax with step size": game("softmax", {"step_size": 0.25, "initial": 1}),
    "harmonic decay": game("epsilon_greedy", {"epsilon": 0.9, "decay": {"schedule": "harmonic", "scale": 2}}),
    "exponential decay": game("epsilon_greedy", {"epsilon": 0.9, "decay": {"schedule": "exponential", "rate": 0.8}}),
    "linear decay": game("epsilon_greedy", {"epsilon": 0.9, "decay": {"schedule": "linear", "until": 7, "final": 0.1}}),
    "no baseline": game("gradient", {"baseline": False}),
    "gradient far from zero": game("gradient", {"step_size": 0.3}, BELLS),
    "variance": game("index", {"formula": VARIANCE_FORMULA, "params": {}}, BETAS),
    "window": game("ucb", {"window": 7, "c": 0.5}),
    "discount": game("ucb", {"discount": 0.9, "c": 0.5}, BELLS),
    "batch": game("ucb", feedback={"batch": 5}),
    "delay": game("ucb", feedback={"delay": 6}),
    "late window": game("ucb", {"window": 9, "c": 0.5}, **LATE),
    "late commitment": game("explore_then_commit", **LATE),
}
# Following each pull settles the others. These have lotteries that need more runs, or keep their sums in another way.
ALSO_SAMPLED = ["greedy", "epsilon_greedy", "uniform", "softmax", "gradient", "no baseline", "exp3", "shared weights"]
ALSO_SAMPLED += ["ucb", "step size", "window", "discount", "batch", "late window"]
CASES = {
    **{name: TRACEABLE[name] for name in ALSO_SAMPLED},
    **{policy: game(policy) for policy in DRAWING},
    **{f"{policy} in upheaval": game(policy, **UPHEAVAL) for policy in WITH_MEMORY},
    "shared weights in upheaval": game("exp3", {"share": 0.05}, **UPHEAVAL),
    "formula with a beta draw": game("index", {"formula": BETA_FORMULA, "params": {}}),
    "thompson with a prior": game("thompson", {"a": 0.3, "b": 2.5}),
    "thompson on fractions": game("thompson", arms=BETAS),
    "thompson with a window": game("thompson", {"window": 6}, BETAS),
    "thompson with a discount": game("thompson", {"discount": 0.8}),
    "gaussian_thompson with a window": game("gaussian_thompson", {"window": 6, "prior_mean": 5}, BELLS),
    "gaussian_thompson with a discount": game("gaussian_thompson", {"discount": 0.8, "prior_mean": 5}, BELLS),
    "random formula": game("index", {"formula": RANDOM_FORMULA, "params": {}}),
    "discount in upheaval": game("ucb", {"discount": 0.8, "c": 0.4}, **UPHEAVAL),
    "window in upheaval": game("ucb", {"window": 12, "c": 0.4}, **UPHEAVAL),
    "change": game(
        "epsilon_greedy", world={"changes": [{"at": at, "arms": coins(at / 40, 0.5, 0.1)} for at in (9, 30)]}
    ),
    "drift": game("epsilon_greedy", arms=DRAWN_BELLS, world={"drift": {"std": 0.2}}),
    "drift and turnover": game("ucb", arms=DRAWN_BELLS, world={"drift": {"std": 0.2}, "turnover": 0.3}),
}

# Arms in several groups, the last of them not full.
MANY = coins(*(np.random.default_rng(0).permutation(37) / 40).tolist())
TRACEABLE |= {
    f"{policy} on many arms, {name}": game(policy, arms=MANY, steps=90, feedback=feedback)
    for policy in ("epsilon_greedy", "ucb", "moss", "softmax", "exp3", "gradient")
    for name, feedback in {"at once": {}, "in batches": {"batch": 3}}.items()
}


@pytest.mark.parametrize("case", CASES)
def test_curves_agree_with_the_plain_reading(case):
    runs, found = 10_000, curves(CASES[case])
    for metric, values in reference.play(CASES[case], runs, arms=3).items():
        se = values.std(1, ddof=1) / runs**0.5
        assert_near(found, metric, values.mean(1), se, slack=1e-6)
        spread, doubt = se[-1] * runs**0.5, np.sqrt((stats.kurtosis(values[-1]) + 2) / (4 * runs))  # of the spread
        assert found[metric + "_se"].iloc[-1] * found.runs[0] ** 0.5 == pytest.approx(
            spread, (SIGMAS + 1) * doubt + 1e-3
        )


@pytest.mark.parametrize("case", TRACEABLE)
def test_each_pull_and_estimate_follows_the_rule(case):
    played = games(TRACEABLE[case], range(100))
    chances, q, n = reference.follow(TRACEABLE[case], played.pulls, played.rewards)
    pulled = np.arange(q.shape[-1]) == played.pulls[..., None]
    assert chances[pulled].min() > 0
    surprise, variance = (pulled - chances).sum((0, 1)), (chances * (1 - chances)).sum((0, 1))
    assert np.all(np.abs(surprise) <= SIGMAS * np.sqrt(variance))
    np.testing.assert_allclose(played.n, n, rtol=1e-5)
    np.testing.assert_allclose(played.q, q, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("policy", ["ucb", "thompson", "gaussian_thompson", "kl_ucb", "ucb_tuned", "moss", "gradient"])
def test_learners_settle_on_the_best_arm(policy):
    data = game(policy, {"step_size": 0.1} if policy == "gradient" else {}, runs=32, steps=100_000)
    assert run(data | {"record": {"points": 1}})["arms"].share[2] > 0.99
