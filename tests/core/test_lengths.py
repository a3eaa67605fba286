"""`steps` as an axis."""

from dataclasses import replace

import pytest

from banditgrid.core.spec.limits import Limits
from tests.core.support import (
    EXPLORER,
    UNIFORM,
    assert_same_bits,
    coins,
    constants,
    games,
    planned,
    refusal,
    run,
    spec,
    summary,
)

MOSS = {"policy": "moss"}
TEST = UNIFORM | {"stop": {"rule": "z_test", "bounds": "obrien_fleming"}}
COMPARED = {"compare": {"baseline": "moss"}}
FLAGS = dict.fromkeys(["average", "percentiles", "shares", "runs"], True)
CHANGING = {"changes": [{"at": 30, "arms": coins("t / steps", 0.5)}], "turnover": 0.01}


def swept(*lengths, **keys):
    return spec(steps="$T", grid={"T": list(lengths)}, **keys)


def test_a_parameter_follows_the_length():
    agent = {"policy": "explore_then_commit", "pulls": "steps / 10"}
    rows = summary(spec(constants(1, 0), agent, steps="$T", grid={"T": [100, 1000]}, runs=16))
    assert rows[["step", "regret", "average_reward"]].values.tolist() == [[100, 10, 0.9], [1000, 100, 0.9]]


@pytest.mark.parametrize(
    ("data", "lengths"),
    [
        (spec(None, MOSS, EXPLORER, **COMPARED), [40, 7, 1]),
        (spec(None, MOSS, EXPLORER, record={"points": 5, "scale": "log"}, runs=20), [70_000, 50]),
        (spec(None, EXPLORER, world=CHANGING, feedback={"delay": 9}, record={"every": 7} | FLAGS), [8, 50]),
        (spec(None, MOSS, EXPLORER, runs=9000, precision={"metric": "regret", "se": 0.01}, **COMPARED), [5, 30]),
        (spec(None, MOSS, EXPLORER, method="exact", record={"points": 4, "average": True}, **COMPARED), [30, 3]),
        (spec(None, MOSS | {"stop": {"rule": "glr", "delta": 0.5}}), [300, 20]),
        (spec(None, TEST, looks={"every": 300}, feedback={"delay": 350}, record=FLAGS), [2000, 200, 900]),
    ],
    ids=["compared", "narrow and wide", "changing", "precise", "exact", "stopping", "trial"],
)
def test_each_cell_has_the_bits_of_a_spec_of_its_length(data, lengths):
    together = run(data | {"steps": "$T", "grid": {"T": lengths}})
    for length in lengths:
        for name, alone in run(data | {"steps": length}).items():
            assert_same_bits(together[name].query(f"T == {length}").drop(columns="T"), alone)


def test_listed_steps_past_a_cells_end_are_left_out():
    recorded = planned(swept(5, 10, 12, record={"steps": [10, 3]})).recorded
    assert [recorded.of(cell).tolist() for cell in range(3)] == [[3, 5], [3, 10], [3, 10, 12]]


def test_a_replay_has_its_cells_length():
    assert [games(swept(5, 9), [0], cell).pulls.size for cell in (0, 1)] == [5, 9]


def test_pulls_are_counted_by_each_cells_length():
    data = swept(5, 9)
    assert planned(data).pulls == 1400
    assert "1,400 pulls" in refusal(data, replace(Limits(), pulls=1399)).detail


@pytest.mark.parametrize(
    ("data", "pointer", "words"),
    [
        (swept(5, 2.5), "/steps", "2.5"),
        (swept(5, 0), "/steps", "at least 1"),
        (swept(5, 1e10), "/steps", "MAX_STEPS"),
        (swept(*range(1, 10_002)), "/steps", "10,001 different"),
        (swept(5, 9, record={"steps": [10]}), "/record/steps/0", "past the last step, 9"),
        (swept(5, 500, method="exact"), "/method", "500 steps"),
        (spec(steps="steps + 1"), "/steps", "itself"),
        (spec(steps="t"), "/steps", "depend on t"),
        (spec([*coins(0.5), {**coins(0.5)[0], "count": "steps"}], steps="arms"), "/bandit/arms/1/count", "arms"),
    ],
)
def test_bad_lengths_are_refused(data, pointer, words):
    problem = refusal(data)
    assert problem.pointer == pointer
    assert words in problem.detail
