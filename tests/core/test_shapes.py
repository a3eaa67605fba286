"""Agents and experiments that differ only in their numbers share a kernel, and it gives each its own answer."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banditgrid.core.drivers import driver
from banditgrid.core.drivers.cpu import CPU
from banditgrid.core.errors import SimulationError
from banditgrid.core.planning import blanks
from tests.core.support import EXPLORER, STANDARD, assert_same_bits, assert_same_tables, coins, planned, run, spec

LOGISTIC = {"weights": [1, 0], "link": "logistic"}


@pytest.fixture
def traced(monkeypatch):
    """The shapes that are traced from now on."""
    CPU.kernels.clear()
    seen, program = [], driver.Program
    monkeypatch.setattr(driver, "Program", lambda shape, write: seen.append(shape) or program(shape, write))
    return seen


def test_listed_agents_are_played_as_one_with_an_axis(traced):
    values = [number / 200 for number in range(1, 102)]
    listed = [EXPLORER | {"name": str(value), "epsilon": value} for value in values]
    listed[7]["epsilon"] = "0.08 * $p / (2 * $p)"
    keys = {"arms": coins(0.5, "$p"), "grid": {"p": [0.2, 0.7]}}
    apart = run(spec(**keys, agents=listed, compare={"baseline": "0.005"}), threads=2)["summary"]
    assert len(traced) == 1
    keys["grid"] = {"e": values} | keys["grid"]
    swept = run(spec(**keys, agents=[EXPLORER | {"epsilon": "$e"}]))["summary"]
    assert_same_bits(apart.drop(columns="agent"), swept.drop(columns=["agent", "e"]))


@pytest.mark.parametrize("method", ["simulate", "exact"])
def test_a_fault_in_a_shared_kernel_names_its_own_agent(method):
    agents = [{"policy": "index", "formula": "sqrt(c)", "params": {"c": c}, "name": f"it's {c}"} for c in (2, -2)]
    with pytest.raises(SimulationError, match='the agent "it\'s -2" failed'):
        run(spec(None, *agents, method=method))


def study(kind, part, other, whole, seed):
    bells = [STANDARD | {"mean": STANDARD | {"mean": part}, "count": 2}, STANDARD | {"std": other, "chance": part}]
    dice = [{"family": "discrete", "values": [0, part], "weights": [other, whole]}, *coins(other)]
    test = {"rule": "z_test", "alpha": other, "bounds": "pocock"}
    keys = {"seed": seed, "runs": 5 + seed, "steps": 10 * whole}
    return {
        "game": spec(
            bells,
            {"policy": "ucb", "c": other, "initial": [part, other, 2], "initial_weight": whole, "discount": part},
            world={"drift": {"std": other}, "turnover": part, "changes": [{"at": whole, "arms": bells}]},
            record={"percentiles": True, "shares": True},
            **keys,
        ),
        "trial": spec(
            dice,
            {"policy": "uniform", "weights": [part, other], "burn_in": whole, "stop": test},
            looks={"points": 3},
            feedback={"delay": 2},
            **keys,
        ),
    }[kind]


@pytest.mark.parametrize("kind", ["game", "trial"])
def test_a_reused_kernel_gives_what_one_that_is_traced_with_the_numbers_in_place_does(kind, traced, monkeypatch):
    part, other = st.sampled_from([0.125, 0.3, 0.75]), st.sampled_from([0.05, 0.2, 0.4])

    @settings(max_examples=4, derandomize=True, deadline=None, database=None)
    @given(st.tuples(part, other, st.integers(6, 9), st.integers(0, 200)))
    def check(numbers):
        run(study(kind, 0.5, 0.25, 11, 1))
        before = len(traced)
        reused = run(study(kind, *numbers))
        assert len(traced) == before
        with monkeypatch.context() as patch:
            patch.setattr(blanks, "with_leaves", lambda part, _: part)
            assert_same_tables(reused, run(study(kind, *numbers)))

    check()


def test_a_study_names_each_kernel_that_it_needs_once():
    agents = [EXPLORER | {"name": str(value), "epsilon": value} for value in (0.1, 0.2)]
    first, second = (planned(spec(None, *agents, {"policy": "ucb"}, steps=steps)).study.kernels() for steps in (9, 99))
    assert len(first) == 2
    assert first == second


@pytest.mark.parametrize(
    "arm", [{"family": "poisson", "rate": LOGISTIC}, {"family": "binomial", "n": 5, "p": LOGISTIC}]
)
def test_costs_that_depend_on_parameters_allow_for_contexts(arm):
    assert 0 < planned(spec([arm], world={"context": STANDARD | {"size": 2}})).work < 1
