"""Specs that between them reach every policy, every way of holding arms, and every reducer."""

from tests.core.contexts.support import LABELLED, LINUCB, LOG, linear, on
from tests.core.games import BELLS, BUILT_IN, CONTEXTUAL, DRAWN_COINS, LATE, STOPPING, UPHEAVAL, game
from tests.core.support import UNIFORM, coins, spec

MANY = [DRAWN_COINS[0] | {"count": "$count"}]
TRIAL = {"steps": 900, "looks": {"every": 150}, "runs": 1000}
FLAGS = dict.fromkeys(["average", "percentiles", "shares", "runs"], True)
POSTERIOR = {"rule": "posterior", "superiority": 0.95, "inferiority": 0.05}

OF_POLICIES = {policy: game(policy, runs=1000) for policy in BUILT_IN}
OF_POLICIES["bayes_optimal"] = game("bayes_optimal", arms=coins(0.3, 0.5), runs=1000)
OF_SHAPES = {
    f"{policy} on 2 to 600 arms": game(policy, arms=MANY, runs=150, grid={"count": [2, 40, 100, 600]})
    | ({"steps": 6000} if policy in STOPPING else {})
    for policy in BUILT_IN
    if policy != "bayes_optimal"
} | {
    "upheaval": game("ucb", {"window": 9}, runs=1000, **UPHEAVAL),
    "fractions": spec(None, {"policy": "greedy", "initial": 0.3, "initial_weight": 1}, steps=200, runs=1000),
    "restarts": game("ucb", {"restart": {"window": 6, "threshold": 1, "every": 10}}, runs=1000, **UPHEAVAL),
    "a trial": spec(
        coins(0.25, 0.25, "$p"),
        {"policy": "thompson", "floor": 0.15, "stop": POSTERIOR},
        UNIFORM | {"stop": {"rule": "z_test", "bounds": "pocock"}},
        grid={"p": [0.25, 0.35]},
        compare={"baseline": "uniform"},
        **TRIAL,
    ),
    "contexts": linear(*({"policy": one} for one in CONTEXTUAL), size="$d", grid={"d": [2, 20]}, steps=60, runs=300),
    "contexts in upheaval": linear(LINUCB, count=15, world={"turnover": 0.1}, steps=60, **LATE),
    "labelled rows": on(LABELLED, LINUCB, UNIFORM, steps=60, runs=300),
    "a replayed log": on(LOG, {"policy": "thompson"}, LINUCB | {"epsilon": 0.5}, steps=60, runs=300),
    "every flag": game("greedy", runs=700, record=FLAGS | {"every": 7}),
    "runs that end early": spec(
        coins(0.2, 0.6), UNIFORM | {"stop": {"rule": "glr", "delta": 0.1}}, steps=10**5, runs=700, record={"points": 9}
    ),
    "seasons and losses": spec(
        [{"family": "gaussian", "mean": ["sin(t / 5)", 0.1], "std": 1, "chance": 0.5}],
        {"policy": "softmax", "temperature": "10 / t", "burn_in": 4},
        world={"best": "lowest"},
    ),
    "a trial on normal arms": spec(BELLS, UNIFORM | {"stop": POSTERIOR}, feedback={"delay": 40}, **TRIAL),
}
