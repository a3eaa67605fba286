"""Specs that are short to write but vast to work through are refused while memory is still small."""

import tracemalloc

import pytest

from banditgrid.core.errors import SpecError
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate

COIN = {"family": "bernoulli", "p": 0.5}
GREEDY = {"policy": "greedy"}


def spec(arm=COIN, **keys):
    return {"runs": 1, "steps": 1, "bandit": {"arms": [arm]}, "agents": [GREEDY]} | keys


def gaussian(mean, std=1):
    return {"family": "gaussian", "mean": mean, "std": std}


def discrete(values):
    return {"family": "discrete", "values": values}


def axes(number, size, **keys):
    """A spec with an arm for each of `number` axes."""
    names = [f"a{index}" for index in range(number)]
    grid = {name: {"min": 0.5, "max": 1, "count": size, **keys} for name in names}
    return spec(COIN | {"p": [f"${name}" for name in names]}, grid=grid)


SWEEP = {"grid": {"x": {"min": 0, "max": 1, "count": 1001}}}
WIDE = spec(COIN | {"count": 10_000}, **SWEEP)
REFUSED = {
    "axes": (axes(33, 2), "/grid: 33 items pass the limit of 32"),
    "params": (
        spec(agents=[{"policy": "index", "formula": "n", "params": {f"p{index}": 1 for index in range(101)}}]),
        "/agents/0/params: 101 items pass the limit of 100",
    ),
    "names in a zip": (axes(2, 2) | {"zip": [["a0", "a1"] * 17]}, "/zip/0: 34 items"),
    "bad agents": (spec(agents=[1] * 100_000), "/agents/0: 1 is not"),
    "bad arms": (spec(bandit={"arms": [1] * 100_000}), "/bandit/arms/0: 1 is not"),
    "bad changes": (spec(bandit={"arms": [COIN], "changes": [1] * 100_000}), "/bandit/changes/0: 1 is not"),
    "bad steps": (spec(record={"steps": [0] * 100_000}), "/record/steps/0: 0 is not"),
    "bad values": (spec(discrete([""] * 100_000)), "/bandit/arms/0/values/0: '' is not"),
    "list in a list": (spec(gaussian([0, gaussian([1, 2])])), "/bandit/arms/0/mean/1/mean: an element of a list"),
    "repeated families": (
        spec(gaussian(gaussian(gaussian(gaussian(gaussian(gaussian(0))))), [1] * 10_000)),
        "60,000 arms and drawn parameters",
    ),
    "repeated table": (spec(gaussian(discrete([1] * 51), [1] * 10_000)), "510,000 discrete values"),
    "swept table": (spec(discrete(["$x"] + [1] * 9_999), **SWEEP), "10,010,000 numbers of swept"),
    "swept guesses": (WIDE | {"agents": [GREEDY | {"initial": ["$x"] * 10_000}]}, "MAX_SWEPT_NUMBERS"),
    "swept weight": (WIDE | {"agents": [GREEDY | {"initial": [1] * 10_000, "initial_weight": "$x"}]}, "MAX_SWEPT"),
    "log scales": (axes(2, 500_001, scale="log") | {"zip": [["a0", "a1"]]}, "1,000,002 values on log scales"),
    "comparisons": (axes(24, 2) | {"where": ["a0 < a1"] * 12}, f"{12 * 2**24:,} comparisons"),
    "recorded steps": (spec(steps=5 * 10**7, record={"every": 1}), "MAX_GAME_BYTES"),
    "vanishing number": (spec(gaussian([0, 1e-170])), "/bandit/arms/0/mean/1: 1e-170 passes the limit"),
}


@pytest.mark.parametrize(("data", "words"), REFUSED.values(), ids=REFUSED)
def test_it_is_refused_before_anything_large_is_built(data, words):
    tracemalloc.start()
    try:
        with pytest.raises(SpecError) as caught:
            Plan(validate(data), Limits())
        assert tracemalloc.get_traced_memory()[1] < 32 * 2**20
    finally:
        tracemalloc.stop()
    assert words in str(caught.value)


def test_only_the_cells_that_a_swept_list_reaches_count():
    agents = [GREEDY | {"initial": ["$x", 0]}, {"policy": "ucb", "initial": [0, 0], "c": "$x"}]
    checked = validate(spec(COIN | {"count": 2}, agents=agents, **SWEEP))
    assert Plan(checked, Limits(swept_numbers=2002)).cells == 2002
    with pytest.raises(SpecError, match="2,002 numbers"):
        Plan(checked, Limits(swept_numbers=2001))
