"""A bad spec is refused before any work, with the place of the fault and its value."""

import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banditgrid.core.errors import SpecError
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate
from tests.core.support import EXPLORER, GREEDY, STANDARD, TESTBED, coins, constants, planned, refusal, spec

ARM, AGENT = "/bandit/arms/0", "/agents/0"
UNIT = {"family": "uniform", "low": 0, "high": 1}


def arm(family, **parameters):
    return spec([{"family": family, **parameters}])


def agent(policy, **parameters):
    return spec(None, {"policy": policy, **parameters})


def axis(values, name="x", **keys):
    return spec(coins("$" + name, 0.5), grid={name: values}, **keys)


def pair(left=(0.1, 0.2), right=(0.3, 0.4), **keys):
    return spec(coins("$left", "$right"), grid={"left": list(left), "right": list(right)}, **keys)


def changes(*moments, arms=None):
    return spec(world={"changes": [{"at": at, "arms": arms or coins(0.5, 0.4)} for at in moments]})


def without(key):
    return {name: value for name, value in spec().items() if name != key}


# The spec, where the pointer must lead, and the words that the sentence must hold.
FAULTS = {
    "not a mapping": ([1], "", ""),
    "no steps": (without("steps"), "", "steps"),
    "no runs": (without("runs"), "", "runs"),
    "misspelt key": (without("runs") | {"rnus": 5}, "/rnus", "runs"),
    "zero runs": (spec(runs=0), "/runs", "0"),
    "fractional runs": (spec(runs=2.5), "/runs", "2.5"),
    "runs as text": (spec(runs="100"), "/runs", "100"),
    "runs as a truth value": (spec(runs=True), "/runs", ""),
    "axis for runs": (axis([1], runs="$x"), "/runs", "$x"),
    "negative seed": (spec(seed=-1), "/seed", "-1"),
    "large seed": (spec(seed=2**53), "/seed", str(2**53)),
    "unknown method": (spec(method="exakt"), "/method", "exakt exact"),
    "no arms": (spec([]), "/bandit/arms", ""),
    "empty list of arms": (spec(coins()), ARM + "/p", ""),
    "no agents": (spec(agents=[]), "/agents", ""),
    "unknown family": (arm("bernouli", p=0.5), ARM, "bernouli bernoulli"),
    "misspelt parameter": (arm("gaussian", maen=0, std=1), ARM + "/maen", "mean"),
    "missing parameter": (arm("gamma", shape=1), ARM, "scale"),
    "probability above 1": (spec(coins(0.4, 1.5)), ARM + "/p/1", "1.5"),
    "not a number": (spec(coins(float("nan"), 0.5)), ARM + "/p/0", ""),
    "infinite mean": (arm("gaussian", mean=float("inf"), std=1), ARM + "/mean", ""),
    "negative spread": (arm("gaussian", mean=0, std=-2), ARM + "/std", "-2"),
    "fractional trials": (arm("binomial", n=2.5, p=0.5), ARM + "/n", "2.5"),
    "zero rate": (arm("exponential", rate=0), ARM + "/rate", "0"),
    "zero shape": (arm("beta", a=1, b=0), ARM + "/b", "0"),
    "reversed bounds": (arm("uniform", low=3, high=2), ARM, "3 2"),
    "mean past any float": (arm("lognormal", mu=0, sigma=40), ARM, "40"),
    "mean below any float": (arm("lognormal", mu=-800, sigma=1), ARM, "1e-100"),
    "uneven table": (arm("discrete", values=[1, 2, 3], weights=[1, 1]), ARM, "weights"),
    "weightless table": (arm("discrete", values=[1, 2], weights=[0, 0]), ARM, "weights"),
    "negative weight": (arm("discrete", values=[1, 2], weights=[2, -1]), ARM + "/weights/1", "-1"),
    "uneven lists": (arm("gaussian", mean=[0, 1, 2], std=[1, 2]), ARM, "3 2"),
    "zero count": (arm("bernoulli", p=0.5, count=0), ARM + "/count", "0"),
    "drawn probability": (arm("bernoulli", p=STANDARD), ARM + "/p", "gaussian"),
    "drawn a little too wide": (arm("bernoulli", p=UNIT | {"high": 1.01}), ARM + "/p", "uniform"),
    "drawn trials": (arm("binomial", n=UNIT | {"high": 9}, p=0.5), ARM + "/n", "uniform"),
    "drawn zero rate": (arm("exponential", rate={"family": "poisson", "rate": 3}), ARM + "/rate", "poisson"),
    "drawn bounds that cross": (arm("uniform", low=UNIT, high=0.5), ARM, "low"),
    "fault inside a drawn parameter": (arm("constant", value=STANDARD | {"std": -1}), ARM + "/value/std", "-1"),
    "drift without Gaussian arms": (spec(world={"drift": {"std": 0.1}}), "/bandit/drift", "aussian"),
    "turnover above 1": (spec(world={"turnover": 1.5}), "/bandit/turnover", "1.5"),
    "change of size": (changes(5, arms=coins(0.1, 0.2, 0.3)), "/bandit/changes/0", "3 2"),
    "change before the game": (changes(0), "/bandit/changes/0/at", "0"),
    "two changes at once": (changes(5, 5), "/bandit/changes/1", "5"),
    "bad arm in a change": (changes(5, arms=coins(0.1, 7)), "/bandit/changes/0/arms/0/p/1", "7"),
    "empty batch": (spec(feedback={"batch": 0}), "/feedback/batch", "0"),
    "negative delay": (spec(feedback={"delay": -1}), "/feedback/delay", "-1"),
    "unknown policy": (agent("tompson"), AGENT, "tompson thompson"),
    "misspelt option": (agent("epsilon_greedy", epsilom=0.1), AGENT + "/epsilom", "epsilom epsilon"),
    "another policy's option": (agent("greedy", window=5), AGENT + "/window", "window"),
    "epsilon above 1": (agent("epsilon_greedy", epsilon=1.1), AGENT + "/epsilon", "1.1"),
    "zero temperature": (agent("softmax", temperature=0), AGENT + "/temperature", "0"),
    "zero prior": (agent("thompson", a=0), AGENT + "/a", "0"),
    "unknown tie rule": (agent("greedy", ties="middle"), AGENT + "/ties", "middle"),
    "guesses for other arms": (agent("greedy", initial=[1, 2, 3]), AGENT + "/initial", "3 2"),
    "negative weight of a guess": (agent("greedy", initial_weight=-1), AGENT + "/initial_weight", "-1"),
    "step size above 1": (agent("greedy", step_size=2.5), AGENT + "/step_size", "2.5"),
    "window and discount": (agent("ucb", window=5, discount=0.9), AGENT, "window discount"),
    "discount above 1": (agent("ucb", discount=1.1), AGENT + "/discount", "1.1"),
    "unknown schedule": (spec(None, EXPLORER | {"decay": {"schedule": "cubic"}}), AGENT + "/decay", "cubic"),
    "growing decay": (spec(None, EXPLORER | {"decay": {"schedule": "exponential", "rate": 2}}), AGENT + "/decay", "2"),
    "one name twice": (spec(None, EXPLORER | {"name": "greedy"}, GREEDY), "/agents/1", "greedy"),
    "unknown axis": (spec(coins(0.4, "$rigth"), grid={"right": [0.5]}), ARM + "/p/1", "rigth right"),
    "unused axis": (spec(grid={"idle": [1]}), "/grid/idle", "idle"),
    "one bad cell": (axis([0.5, 1.2, 0.7], "right"), ARM + "/p/0", "right 1.2"),
    "fractional cell": (spec(feedback={"batch": "$b"}, grid={"b": [1, 2.5, 3]}), "/feedback/batch", "b 2.5"),
    "empty axis": (axis([]), "/grid/x", ""),
    "step that misses max": (axis({"min": 0, "max": 1, "step": 0.3}), "/grid/x", "0.3"),
    "zero step": (axis({"min": 0, "max": 1, "step": 0}), "/grid/x", "0"),
    "reversed axis": (axis({"min": 0.9, "max": 0.1, "step": 0.1}), "/grid/x", "0.9"),
    "step and count": (axis({"min": 0, "max": 1, "step": 0.5, "count": 3}), "/grid/x", "count"),
    "one value for two ends": (axis({"min": 0, "max": 1, "count": 1}), "/grid/x", "1"),
    "logarithm of zero": (axis({"min": 0, "max": 1, "count": 3, "scale": "log"}), "/grid/x", "0"),
    "uneven zip": (pair(left=(0.1, 0.2, 0.3), zip=[["left", "right"]]), "/zip/0", "3 2"),
    "unknown axis in zip": (pair(zip=[["left", "rihgt"]]), "/zip/0", "rihgt"),
    "unknown axis in where": (pair(where=["left < rihgt"]), "/where/0", "rihgt"),
    "arithmetic in where": (pair(where=["left + 1 < right"]), "/where/0", "left"),
    "where leaves nothing": (pair(where=["left > right"]), "/where", ""),
    "step past the end": (spec(record={"steps": [3, 11]}), "/record/steps", "11"),
    "two ways to record": (spec(record={"every": 2, "points": 3}), "/record", ""),
    "no points": (spec(record={"points": 0}), "/record/points", "0"),
    "unknown baseline": (spec(None, GREEDY, EXPLORER, compare={"baseline": "gredy"}), "/compare/baseline", "gredy"),
    "baseline with its own axis": (
        spec(None, GREEDY | {"initial": "$guess"}, EXPLORER, grid={"guess": [0, 1]}, compare={"baseline": "greedy"}),
        "/compare/baseline",
        "guess",
    ),
    "unknown metric": (spec(precision={"metric": "regert", "se": 1}), "/precision/metric", "regert"),
    "perfect precision": (spec(precision={"metric": "regret", "se": 0}), "/precision/se", "0"),
    **{
        f"axis named {name}": (axis([0.1], name), f"/grid/{name}", name)
        for name in ("agent", "step", "runs", "regret", "optimal_se", "regret_p50", "arm", "share", "se", "metric")
    },
}


@pytest.mark.parametrize(("data", "pointer", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_place(data, pointer, words):
    problem = refusal(data)
    assert problem.pointer.startswith(pointer), problem
    assert all(word in str(problem) for word in words.split()), problem


@pytest.mark.parametrize("policy", ["thompson", "kl_ucb", "ucb_tuned", "moss", "exp3"])
def test_policies_for_unit_rewards_refuse_any_arm_that_can_leave_them(policy):
    bounded = {"policy": policy} | ({"gamma": 0.1} if policy == "exp3" else {})
    inside = [UNIT, {"family": "binomial", "n": 1, "p": 0.5}, {"family": "constant", "value": UNIT}]
    assert planned(spec(inside, bounded)).cells == 1
    for data in [
        spec(TESTBED, bounded),
        spec([UNIT | {"high": "$x"}], bounded, grid={"x": [1, 1.5]}),
        spec([{"family": "binomial", "n": 2, "p": 0.5}], bounded),
        spec([{"family": "constant", "value": UNIT | {"low": -1}}], bounded),
        spec(None, bounded, world={"changes": [{"at": 5, "arms": constants(0, 2)}]}),
        spec([STANDARD | {"mean": [0.4, 0.5], "std": 0}], bounded, world={"drift": {"std": 0.1}}),
    ]:
        assert policy in refusal(data).detail


FINE = {"min": 0, "max": 1, "step": 1e-6}
TOO_LARGE = [
    ("cells", spec(coins("$a", "$b"), grid={"a": FINE, "b": FINE})),
    ("cells", spec(coins("$a", "$b"), grid={"a": FINE, "b": FINE}, where=["a < b"])),
    ("cells", axis({"min": 0, "max": 1, "step": 1e-300})),
    ("cells", axis({"min": 0.1, "max": 1, "count": 10**12, "scale": "log"})),
    ("arms", arm("bernoulli", p=0.5, count=10**12)),
    ("arms", arm("bernoulli", p=[0.5] * 101, count=100)),
    ("agents", spec(None, *(GREEDY | {"name": str(number)} for number in range(1001)))),
    ("steps", spec(steps=10**9 + 1)),
    ("rows", spec(steps=10**9, record={"every": 1})),
    ("rows", spec(steps=10**9, record={"points": 10**8, "scale": "log"})),
    ("pulls", spec(runs=10**15)),
    ("game_bytes", spec(steps=10**9, feedback={"delay": 10**9 - 1})),
    ("game_bytes", spec(None, {"policy": "ucb", "window": 10**9 - 1}, steps=10**9)),
    ("exact_steps", spec(method="exact", steps=10**5)),
]


@pytest.mark.parametrize(("limit", "data"), TOO_LARGE)
def test_a_limit_is_named_before_anything_large_is_built(limit, data):
    tracemalloc.start()
    try:
        problem = refusal(data)
        assert tracemalloc.get_traced_memory()[1] < 32 * 2**20  # the default recording's million steps take 24 MB
    finally:
        tracemalloc.stop()
    assert f"BANDITGRID_MAX_{limit.upper()}" in problem.detail


@pytest.mark.parametrize(("limit", "need"), [("cells", 4), ("arms", 2), ("steps", 10), ("pulls", 4000)])
def test_a_limit_admits_a_spec_that_just_reaches_it(limit, need):
    assert Plan(validate(pair()), replace(Limits(), **{limit: need})).cells == 4
    assert limit.upper() in refusal(pair(), replace(Limits(), **{limit: need - 1})).detail


RICH = spec(
    [STANDARD | {"mean": UNIT | {"high": "$x"}, "count": 2}, {"family": "discrete", "values": [0], "weights": [1]}],
    EXPLORER | {"initial": [0, 1, "$y"], "decay": {"schedule": "linear", "until": 5, "final": 0}},
    {"policy": "ucb", "window": 3},
    {"policy": "index", "formula": "mean + c", "params": {"c": 1}},
    world={"drift": {"std": 1}, "turnover": 0.1, "changes": [{"at": 3, "arms": [STANDARD | {"count": 3}]}]},
    grid={"x": {"min": 1, "max": 2, "count": 2, "scale": "log"}, "y": {"min": 0, "max": 1, "step": 1}},
    zip=[["x", "y"]],
    where=["x > 0"],
    feedback={"batch": 2, "delay": 1},
    record={"points": 3},
    compare={"baseline": "ucb"},
    precision={"metric": "regret", "se": 1},
)
ODD = [None, True, 0, -1, 0.5, 1e308, -1e308, 5e-324, 2**62, "", "$", "$x", "$y", "é", [], [[]], [0, 1], {}, UNIT]


def spoilt(value, draw):
    """`value` with something odd at one place in it."""
    if not isinstance(value, dict | list) or draw(st.integers(0, 9)) == 9:
        return draw(st.sampled_from(ODD))
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = spoilt(value[key], draw)
    return copy


@pytest.mark.filterwarnings("error")
@settings(max_examples=1000, derandomize=True, database=None, deadline=None)
@given(st.data())
def test_any_odd_value_is_either_planned_or_refused(data):
    try:
        assert planned(spoilt(RICH, data.draw)).cells > 0
    except SpecError as error:
        assert all(problem.detail for problem in error.problems)
