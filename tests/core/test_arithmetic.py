"""Arithmetic in a number's place."""

import math
from dataclasses import replace

import numpy as np
import pytest

from banditgrid.core.spec.formulas.functions import ON_ARRAYS
from banditgrid.core.spec.limits import Limits
from tests.core.support import (
    EXPLORER,
    STANDARD,
    UNIFORM,
    assert_near,
    assert_same_tables,
    coins,
    constants,
    last,
    planned,
    refusal,
    run,
    spec,
    summary,
)


def values(text, **grid):
    plan = planned(spec(constants(text, 0, 0), grid=grid))
    return plan.grid.lookup()(text).tolist()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.1 + 0.2", 0.3),
        ("1 - 0.9 - 0.1", 0),
        ("1 / 3", 0.333333333333),
        ("-2e-9 / 3", -6.66666666667e-10),
        ("2e20 / 3", 6.66666666667e19),
        ("10 ** 15", 1e15),
        ("-2 ** 2 + 2 ** 3 ** 0 + (-2) ** 3 + 9 ** 0.5 + 2 ** -1", -6.5),
        ("floor(0.3 / 0.1) + floor(2 ** 3) + floor(-0.5)", 10),
        ("sin(pi) + cos(pi / 2)", 0),
        ("sin(pi / 6) + cos(3 * pi)", -0.5),
        ("log(exp(2)) + abs(-1) + min(3, 2, 4) + max(0, sqrt(16))", 9),
        ("steps * 10 + arms", 103),
    ],
)
def test_arithmetic_gives_the_decimal_that_one_would_type(text, value):
    assert values(text) == [value]


def test_an_axis_may_have_any_name_and_is_rounded_only_in_arithmetic():
    assert values("$lambda*$é + $t", **{"lambda": [1, 2], "é": [3], "t": [0.5]}) == [3.5, 6.5]
    assert values("$x", x=[math.pi]) == [math.pi]
    assert values("1 * $x", x=[math.pi]) == [3.14159265359]


@pytest.mark.parametrize(
    ("name", "low", "high"), [("sin", -30, 30), ("cos", -30, 30), ("exp", -200, 200), ("log", 1e-9, 50)]
)
def test_functions_agree_with_the_c_library(name, low, high):
    x = np.random.default_rng(1).uniform(low, high, 2000)
    expected = list(map(getattr(math, name), x))
    np.testing.assert_allclose(ON_ARRAYS.by_name[name](x), expected, rtol=1e-15, atol=0 if name == "exp" else 1e-14)


def test_rounding_agrees_with_printing_12_digits():
    rng = np.random.default_rng(1)
    x = rng.normal(size=1000) * 10.0 ** rng.integers(-7, 30, 1000)
    assert ON_ARRAYS.rounded(x).tolist() == [float(f"{value:.12g}") for value in x]


def test_a_lift_on_a_base_rate():
    data = spec(coins("$base", "$base * (1 + $lift)"), UNIFORM, grid={"base": [0.2], "lift": [0, 0.5]})
    assert_near(summary(data | {"runs": 20_000, "steps": 100}), "regret", [0, 5])


@pytest.mark.parametrize("method", ["simulate", "exact"])
def test_rounded_results_tie(method):
    assert last(spec(coins("0.1 + 0.2", 0.3), UNIFORM, method=method)).optimal == 1


def test_arithmetic_anywhere_has_the_bits_of_its_value():
    def study(count, spread, weight, at, delay, epsilon, guess):
        arms = [STANDARD | {"mean": STANDARD | {"std": spread}, "count": count}]
        arms.append({"family": "discrete", "values": [0, 1], "weights": [1, weight]})
        agent = EXPLORER | {"epsilon": epsilon, "initial": guess}
        return run(spec(arms, agent, world={"changes": [{"at": at, "arms": arms}]}, feedback={"delay": delay}))

    worked_out = study("steps / 5", "0.1 * 3", "arms", "steps - 4", "floor(pi)", "0.6 / arms", "0.7 + 0.1")
    assert_same_tables(worked_out, study(2, 0.3, 3, 6, 3, 0.2, 0.8))


P = "/bandit/arms/0/p/0"


@pytest.mark.parametrize(
    ("data", "pointer", "words"),
    [
        (spec(coins("0.5 + $gap"), grid={"gap": [0.1, 0.6]}), P, ["'0.5 + $gap'", "1.1", "0 and 1", "gap = 0.6"]),
        (spec(coins("1 / $x"), grid={"x": [1, 0]}), P, ["inf", "x = 0"]),
        (spec(coins("sqrt(-1)")), P, ["nan"]),
        (spec(coins("2 * $gpa"), grid={"gap": [0.1]}), P, ["'gpa'", "'gap'"]),
        (spec(coins("mean")), P, ["unknown name 'mean'"]),
        (spec(coins("uniform()")), P, ["unknown function"]),
        (spec(coins("2$x")), P, ["cannot be read"]),
        (spec(coins("$x(2)")), P, ["unknown function '$x'"]),
        (spec(coins("$ x")), P, ["'$'"]),
        (spec(coins("2 ^ 2")), P, ["**"]),
        (spec(coins("-" * 30 + "1")), P, ["nesting"]),
        (spec(coins("min(" + "1," * 200 + ")")), P, ["parts"]),
        (spec(coins("1" + " " * 1000)), P, ["characters"]),
        (spec(feedback={"batch": "steps / 4"}), "/feedback/batch", ["2.5", "whole"]),
        (spec(feedback={"batch": "t"}), "/feedback/batch", ["cannot depend on t"]),
        (spec([STANDARD | {"count": "arms"}]), "/bandit/arms/0/count", ["number of arms"]),
    ],
)
def test_bad_arithmetic_is_refused_with_its_place_and_cause(data, pointer, words):
    problem = refusal(data)
    assert problem.pointer == pointer
    assert all(word in problem.detail for word in words), problem.detail


def test_the_arithmetic_of_all_cells_is_limited():
    data = spec(coins("$x / 3000", 0.5), grid={"x": {"min": 1, "max": 2000, "step": 1}})
    assert "6,000 parts" in refusal(data, replace(Limits(), swept_numbers=1000)).detail
