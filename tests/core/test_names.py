"""An unknown name gets the known ones, and a guess only if it is close to one."""

import pytest

from banditgrid.core.names import MOST_LISTED, nearest
from tests.core.support import GREEDY, refusal, spec


def formula(text):
    return spec(None, {"policy": "index", "formula": text})


@pytest.mark.parametrize(
    ("data", "meant", "listed"),
    [
        (spec(None, {"policy": "even"}), None, ["uniform", "greedy", "ucb_tuned"]),
        (spec(None, {"policy": "ucb", "temperature": 0.1}), None, ["c", "discount"]),
        (spec(stop=5), None, ["steps", "precision"]),
        (spec(step=5), "steps", ["runs"]),
        (spec(rnus=5), "runs", ["steps"]),
        (spec(None, {"policy": "Epsilon-Greedy"}), "epsilon_greedy", ["thompson"]),
        (spec(None, {"policy": "thompson_sampling"}), "thompson", ["moss"]),
        (spec(None, {"policy": "ucb1"}), "ucb", ["ucb_tuned"]),
        (spec(None, {"policy": "softmax", "temp": 1}), "temperature", ["initial"]),
        (spec(None, {"polciy": "greedy"}), "policy", ["greedy"]),
        (spec(None, {"name": "a"}), None, ["greedy"]),
        (spec([{"family": "bernouli", "p": 0.5}]), "bernoulli", ["poisson"]),
        (spec([{"family": "normal"}]), "gaussian", ["lognormal"]),
        (spec([{"family": "bernoulli", "q": 0.5}]), None, ["p", "count"]),
        (spec([{"family": "bernoulli", "p": "$lfet"}], grid={"left": [0.5], "up": [1]}), "left", ["up"]),
        (spec(None, GREEDY, {"policy": "ucb"}, compare={"baseline": "control"}), None, ["greedy", "ucb"]),
        (formula("ln(t)"), "log", ["sqrt"]),
        (formula("x"), None, ["mean", "n", "t"]),
    ],
)
def test_a_spec_s_unknown_name(data, meant, listed):
    detail = refusal(data).detail
    assert f"did you mean {meant!r}?" in detail if meant else "did you mean" not in detail
    assert all(repr(name) in detail for name in listed)


def test_a_long_list_is_cut_but_searched_whole():
    names = [f"agent {number}" for number in range(999)] + ["control"]
    message = nearest("contrl", names, what="agents")
    assert message.startswith("did you mean 'control'? If not, choose from 'agent 0', ")
    assert message.endswith(f"'agent {MOST_LISTED - 1}' and {1000 - MOST_LISTED} more")


def test_no_names_are_said_to_be_none():
    assert nearest("left", [], what="axes") == "there are no axes"
