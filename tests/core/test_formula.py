"""Policies typed as formulas."""

import math

import pytest

from banditgrid.core.errors import SimulationError
from tests.core.support import assert_near, coins, constants, games, last, refusal, run, spec, summary


def formula(text, arms=None, **keys):
    return spec(arms, {"policy": "index", "formula": text, "params": keys.pop("params", {})}, **keys)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3 - 8 / 4 / 2 - 1", 5),
        ("-2 ** 2 + 2 ** 3 ** 0 + (-2) ** 3 + 9 ** 0.5 + 2 ** -1", -6.5),
        ("sqrt(n * 16) + log(t) + exp(n)", 4 + math.log(4) + math.e),
        ("abs(-n) + min(t, 2.5) + max(arms, 1e1, steps)", 13.5),
        ("steps * 10 + arms + variance", 43),
        ("sin(pi * n / 6) + cos(t) + floor(t / 3)", 1.5 + math.cos(4)),
        ("(n < t) + 2 * (n >= t) + 4 * (0.1 + 0.2 == 0.3) + 8 * (1 < t <= arms) + (16 if n != 1 or not 0 else 0)", 21),
        (
            "kl(0.5, 0.25) + kl(0, 0.5) + kl(1, 1) + (kl(0.5, 0) > 1e99) + (log(-1) if n > 1 else 0)",
            1 + math.log(16 / 3) / 2,
        ),
    ],
)
def test_a_formula_has_the_value_of_its_arithmetic(text, value):
    """At step 4 each of three constant arms has been pulled once, and the one nearest to the value wins."""
    played = games(formula(f"-abs(mean - ({text}))", constants(value - 1e-3, value, value + 1e-3), steps=4), range(8))
    assert (played.pulls[:, -1] == 1).all()


@pytest.mark.parametrize(
    ("text", "chance"),
    [
        ("mean + normal()", (1 + math.erf(0.5 / 2)) / 2),
        ("mean + normal() - normal()", (1 + math.erf(0.5 / 8**0.5)) / 2),
        ("mean + uniform()", 1 - 0.5**2 / 2),
        ("mean + gumbel()", 1 / (1 + math.exp(-0.5))),
    ],
)
def test_each_random_call_is_a_fresh_draw_for_each_arm(text, chance):
    assert_near(last(formula(text, constants(0, 0.5), runs=400_000, steps=3)), "optimal", chance)


def test_a_swept_formula_plays_like_the_built_in_policy():
    keys = {"grid": {"c": [0.1, 2]}, "runs": 20_000, "steps": 100}
    typed = summary(formula("mean + c * sqrt(log(t) / n)", coins(0.2, 0.5, 0.7), params={"c": "$c"}, **keys))
    built_in = summary(spec(coins(0.2, 0.5, 0.7), {"policy": "ucb", "c": "$c"}, **keys))
    assert_near(typed, "regret", built_in.regret, built_in.regret_se)


@pytest.mark.parametrize("wrapping", ["1000 + 0.001 * ({})", "k + 0.001 * ({})", "1 + ({}) / t / t / t"])
def test_a_large_term_does_not_swallow_a_small_one(wrapping):
    data = formula(wrapping.format("mean + sqrt(log(t) / n)"), params={"k": 1000}, runs=20_000, steps=100)
    exact = last(spec(None, {"policy": "ucb", "c": 1}, method="exact", steps=100))
    assert_near(last(data), "regret", exact.regret)


@pytest.mark.parametrize(
    "text",
    [
        *[
            "",
            "mean +",
            "mean; n",
            "mean n",
            "maen",
            "mean.real + open(n)",
            "open(n)",
            "mean[0]",
            "'1'",
            "True",
            "1j",
            "1e999",
        ],
        *["sqrt", "sqrt()", "sqrt(1, 2)", "sqrt(x=1)", "min(*n)", "normal(1)", "n(2)", "(lambda: 1)()", "(n := 2)"],
        *[
            "n if t",
            "n = t",
            "n is t",
            "n < t in n",
            "kl(1, 1, 1)",
            "n @ t",
            "[n for n in t]",
            "__import__('os')",
            "f'{n}'",
            "n\0",
        ],
        *[
            "(" * 5000 + "n" + ")" * 5000,
            "-" * 900 + "n",
            "+".join("n" * 20_000),
            "9" * 5000,
            "9" * 400,
            "0<(" * 20 + "n" + ")<1" * 20,
        ],
    ],
    ids=lambda text: repr(text[:20]),
)
def test_anything_off_the_whitelist_or_too_large_is_refused(text):
    problem = refusal(formula(text))
    assert problem.pointer == "/agents/0/formula"
    assert len(problem.detail) < 400


@pytest.mark.parametrize("name", ["mean", "sqrt", "two words"])
def test_a_parameter_needs_a_free_name(name):
    problem = refusal(formula("mean", params={name: 1}))
    assert problem.pointer.startswith("/agents/0/params")
    assert name in str(problem)


def test_a_parameter_may_be_named_like_a_constant_or_a_newer_function():
    params = {"pi": 2, "floor": 2.5, "best": 7, "beta": 3, "kl": 4}
    data = formula("-abs(mean - pi - floor(floor) + best - beta - kl)", constants(3, 4, 5), params=params, steps=4)
    assert (games(data, range(8)).pulls[:, -1] == 1).all()


@pytest.mark.parametrize("method", ["simulate", "exact"])
@pytest.mark.parametrize("text", ["sqrt(mean - 0.5)", "max(0, log(7 - t))", "min(mean / mean, 1)", "kl(mean, 2)"])
def test_nan_fails_the_experiment(text, method):
    with pytest.raises(SimulationError, match="NaN"):
        run(formula(text, method=method))


@pytest.mark.parametrize("method", ["simulate", "exact"])
@pytest.mark.parametrize("ties", ["first", "last"])
def test_nan_cannot_hide_behind_an_arm_that_is_never_tried(method, ties):
    with pytest.raises(SimulationError, match="NaN"):
        run(spec(None, {"policy": "index", "formula": "sqrt(mean - 2)", "ties": ties}, method=method))


def test_untried_arms_come_first_even_while_the_formula_is_nan():
    shares = run(formula("mean + sqrt(log(t - 4) / n)", coins(0.1, 0.2, 0.3, 0.4, 0.5), steps=5))["arms"].share
    assert shares.tolist() == [0.2] * 5


@pytest.mark.parametrize("method", ["simulate", "exact"])
def test_a_formula_is_not_judged_on_untried_arms(method):
    assert last(formula("mean + 0 / n", coins(0, 1), method=method)).regret == 1


@pytest.mark.parametrize("text", ["1 / (n - n)", "log(n - n)", "exp(1000 * n)"])
def test_infinite_values_tie(text):
    assert_near(last(formula(text, runs=10_000)), "optimal", 0.5)
