"""A small game for any policy."""

from banditgrid.core.spec.register import fingerprints
from tests.core import reference
from tests.core.support import coins, spec

CONTEXTUAL = ["linucb", "linear_thompson", "linear_greedy", "squarecb"]
BUILT_IN = [policy for policy, mark in fingerprints().items() if mark == "built-in" and policy not in CONTEXTUAL]
"""Those that need no context."""
STOPPING = ["lucb", "sequential_halving", "successive_rejects"]
UCB_FORMULA, VARIANCE_FORMULA, RANDOM_FORMULA, BRANCHING_FORMULA, BETA_FORMULA = reference.FORMULAS
REQUIRED = {
    "epsilon_greedy": {"epsilon": 0.2},
    "softmax": {"temperature": 0.15},
    "gradient": {"step_size": 0.6},
    "gaussian_thompson": {"prior_mean": 0.3, "prior_std": 0.7, "noise_std": 0.4},
    "exp3": {"gamma": 0.4},
    "explore_then_commit": {"pulls": 3},
    "gittins": {"horizon_discount": 0.8},
    "lucb": {"delta": 0.5},
    "index": {"formula": UCB_FORMULA, "params": {"c": 0.5}},
}
COINS = coins(0.2, 0.5, 0.7)
BETAS = [{"family": "beta", "a": [0.5, 2, 3], "b": [1.5, 2, 1]}]
BELLS = [{"family": "gaussian", "mean": [4.2, 5, 5.5], "std": 1}]
DRAWN_COINS = [{"family": "bernoulli", "p": {"family": "uniform", "low": 0, "high": 1}, "count": 3}]
DRAWN_BELLS = [{"family": "gaussian", "mean": {"family": "gaussian", "mean": 0, "std": 1}, "std": 0.5, "count": 3}]
LATE = {"feedback": {"batch": 4, "delay": 3}}
UPHEAVAL = {"arms": DRAWN_COINS, "world": {"changes": [{"at": 25, "arms": DRAWN_COINS}], "turnover": 0.1}, **LATE}


def game(policy, options=None, arms=COINS, **keys):
    agent = {"policy": policy, **REQUIRED.get(policy, {}), **(options or {})}
    return spec(arms, agent, **{"runs": 50_000, "steps": 40} | keys)
