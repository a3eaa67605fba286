"""Same spec and seed, same bits; and what follows from streams that depend on the run alone."""

import io
import json
import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from banditgrid.core.drivers.control import Control
from banditgrid.core.lanes.compiler import host
from banditgrid.core.results.partial import Partial
from banditgrid.core.results.tables import joined
from banditgrid.core.running.chunks import Cutter, first_round
from banditgrid.core.running.rounds import conclude, play, run_whole
from benchmarks.measure import AVX2
from tests.core.contexts.support import LINUCB, LOG, linear, on
from tests.core.support import (
    DATASETS,
    EXPLORER,
    GREEDY,
    STANDARD,
    TESTBED,
    UNIFORM,
    assert_same_bits,
    assert_same_tables,
    coins,
    curves,
    games,
    over_seeds,
    planned,
    run,
    spec,
)

PAIRS = spec(
    coins("$left", "$right"),
    GREEDY | {"initial": "$guess", "initial_weight": 1},
    EXPLORER,
    grid={"left": [0, 0.25, 0.4], "right": [0.4, 0.5, 1], "guess": [0.1, 0.3333, 1 / 3, 1e9]},
    runs=3001,
    steps=60,
)
BELLS = spec(
    [STANDARD | {"mean": STANDARD | {"mean": "$level"}, "std": "$noise", "count": 10}],
    EXPLORER,
    {"policy": "ucb", "c": 2},
    grid={"level": [0, 1e8], "noise": [1, 1e-6]},
    compare={"baseline": "ucb"},
    runs=5000,
    steps=50,
)
RESTLESS = spec(
    TESTBED, EXPLORER, UNIFORM, world={"drift": {"std": 0.1}, "turnover": 0.2}, feedback={"delay": 2}, steps=50
)
MIXED = spec(
    [
        {"family": "beta", "a": 0.5, "b": {"family": "gamma", "shape": 2, "scale": 1}},
        {"family": "poisson", "rate": 30},
        {"family": "binomial", "n": 100, "p": 0.3},
        {"family": "lognormal", "mu": 3, "sigma": 1},
    ],
    {"policy": "softmax", "temperature": 20},
    runs=2000,
    steps=30,
)
SPECS = {"pairs": PAIRS, "bells": BELLS, "restless": RESTLESS, "mixed": MIXED}

every_spec = pytest.mark.parametrize("name", SPECS)


@cache
def tables(name):
    return run(SPECS[name])


@every_spec
@pytest.mark.parametrize(("threads", "seconds"), [(2, 1.5), (1, 1e-5), (7, 1e-3)])
def test_threads_and_chunks_change_no_bit(name, threads, seconds):
    assert_same_tables(tables(name), run(SPECS[name], threads=threads, seconds=seconds))


@pytest.mark.parametrize(
    ("agent", "world"),
    [
        ({"policy": "explore_then_commit", "pulls": 2, "epsilon": 0.02, "restart": {"window": 4, "threshold": 4}}, {}),
        ({"policy": "explore_then_commit", "pulls": 2}, {}),
        ({"policy": "ucb"}, {"turnover": 0.1}),
    ],
)
def test_arms_that_are_held_or_packed_give_the_bits_of_plain_ones(agent, world):
    """A swept number of arms is not unrolled."""
    data = spec([TESTBED[0] | {"count": 7}], agent, world=world, steps=60, record={"every": 9, "shares": True})
    swept = run(data | {"bandit": data["bandit"] | {"arms": [TESTBED[0] | {"count": "$k"}]}, "grid": {"k": [5, 7]}})
    for name, rows in run(data).items():
        assert_same_bits(swept[name].query("k == 7").drop(columns="k"), rows)


@pytest.mark.parametrize(
    ("agent", "feedback"),
    [
        (EXPLORER, {}),
        (GREEDY | {"initial": 5, "ties": "last"}, {}),
        (EXPLORER | {"burn_in": 12}, {"batch": 3, "delay": 2}),
        (EXPLORER | {"restart": {"window": 4, "threshold": 4}}, {}),
    ],
)
def test_a_leader_that_is_followed_is_the_one_that_a_search_finds(agent, feedback):
    """A swept number of arms is searched at every step."""
    data = spec(TESTBED, agent, steps=400, feedback=feedback, record={"every": 50, "shares": True})
    assert [variant.settling for variant, _ in planned(data).variants.among(np.array([0]))] == [True]
    swept = run(data | {"bandit": {"arms": [TESTBED[0] | {"count": "$k"}]}, "grid": {"k": [5, 10]}})
    for name, rows in run(data).items():
        assert_same_bits(swept[name].query("k == 10").drop(columns="k"), rows)


def test_parts_of_a_cell_merge_alike_in_any_order_and_after_storage():
    plan = planned(spec(TESTBED, EXPLORER, runs=200_001, steps=20))
    chunks = [part for chunk in Cutter(plan).pieces(first_round(plan), 1e-4) for part in chunk.subtrees()]
    assert len(chunks) > 2
    stored = [play(plan, chunk, 1, Control()).to_bytes() for chunk in reversed(chunks)]
    merged = conclude(plan, chunks[1], [Partial.read(io.BytesIO(content)) for content in stored])
    np.testing.assert_equal({name: joined([*rows]) for name, rows in merged.tables.items()}, run_whole(plan))


DIGEST = """
import hashlib, json, sys
import numpy as np
from banditgrid.core.planning.dataset import Dataset, Facts, record_type
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import run_whole
from banditgrid.core.spec.model import validate

specs, facts, content = json.load(sys.stdin)
facts = Facts(*facts)
records = np.frombuffer(bytes.fromhex(content), record_type(len(facts.features)))
for data in specs:
    tables = run_whole(Plan(validate(data), datasets=lambda *_: Dataset(facts, lambda: records)))
    print(hashlib.sha256(b"".join(c.tobytes() for rows in tables.values() for c in rows.values())).hexdigest())
"""


def test_processors_with_narrower_vectors_or_none_give_the_same_bits():
    learners = [{"policy": "thompson"}, {"policy": "kl_ucb"}, {"policy": "gradient", "step_size": 0.6}]
    stopping = {"policy": "thompson", "floor": 0.1, "stop": {"rule": "posterior", "inferiority": 0.02}}
    trial = spec(coins(0.2, 0.22, 0.25), stopping, runs=1000, steps=2000, looks={"steps": [50, 700]})
    specs = [PAIRS, BELLS, MIXED, trial, spec(coins(0.2, 0.5, 0.7), *learners, runs=1000, steps=40)]
    specs += linear(LINUCB, count=7, steps=40), on(LOG, {"policy": "squarecb"}, steps=40)
    facts, records = DATASETS[LOG["data"]["id"]]
    given = json.dumps([specs, facts, records().tobytes().hex()]).encode()
    extensions = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", []))
    processors = [{}, {"NUMBA_CPU_NAME": "generic", "NPY_DISABLE_CPU_FEATURES": extensions}]
    if host().has("avx512f"):  # or else AVX2 is this processor's own, or beyond it
        processors.append(AVX2)
    [digests] = {
        subprocess.check_output([sys.executable, "-c", DIGEST], input=given, env=os.environ | processor)
        for processor in processors
    }
    assert len(digests.split()) == len(specs)


@every_spec
@pytest.mark.parametrize("record", [{"points": 1}, {"every": 7}, {"steps": [1, 2, 29]}])
def test_recording_changes_no_value(name, record):
    whole, sparse = tables(name).copy(), run(SPECS[name] | {"record": record})
    whole["curves"] = whole["curves"][whole["curves"].step.isin(sparse["curves"].step)]
    assert_same_tables(whole, sparse)


@pytest.mark.parametrize(
    ("data", "cell"),
    [
        (PAIRS, {"left": 0.25, "right": 0.5, "guess": 0.1}),
        (PAIRS, {"left": 0.4, "right": 0.4, "guess": 1 / 3}),
        (BELLS, {"level": 0, "noise": 1}),
        (BELLS, {"level": 1e8, "noise": 1e-6}),
    ],
)
def test_a_cell_alone_equals_that_cell_in_a_grid(data, cell):
    first = data["agents"][0]
    alone = {key: value for key, value in data.items() if key != "compare"}
    alone = run(alone | {"agents": [first], "grid": {axis: [value] for axis, value in cell.items()}})
    choice = " and ".join(f"{column} == {value!r}" for column, value in (cell | {"agent": first["policy"]}).items())
    crowd = run(data)
    for name, table in alone.items():
        assert_same_bits(table, crowd[name].query(choice))


# Each makes a spec's parts from a number, which is tried at the value that spares the kernel some work, and at another.
PLACES = {
    "epsilon": lambda x: (EXPLORER | {"epsilon": x}, {}),
    "initial": lambda x: (EXPLORER | {"initial": x}, {}),
    "initial_weight": lambda x: (EXPLORER | {"initial": 0.3, "initial_weight": x}, {}),
    "delay": lambda x: (EXPLORER, {"feedback": {"delay": x}}),
    "turnover": lambda x: (EXPLORER, {"world": {"turnover": x}}),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("arms", [TESTBED, [{"family": "exponential", "rate": [1, 2]}]], ids=["testbed", "two"])
def test_an_axis_equals_its_number_typed_in_place(place, arms):
    def play(x, **keys):
        agent, more = PLACES[place](x)
        return curves(spec(arms, agent, steps=50, **more, **keys))

    for x, rows in play("$x", grid={"x": [0, 1]}).groupby("x"):
        assert_same_bits(rows.drop(columns="x"), play(x))


@every_spec
def test_a_run_is_the_same_game_whatever_runs_is(name):
    few, many = (games(SPECS[name] | {"runs": runs}, [0, 31, 32]) for runs in (33, 10**8))
    np.testing.assert_equal(few, many)


def test_every_agent_meets_the_same_world_and_the_same_noise():
    explorer, uniform = (games(RESTLESS, range(5), cell) for cell in (0, 1))
    assert (explorer.pulls != uniform.pulls).any()
    np.testing.assert_array_equal(explorer.true_means, uniform.true_means)
    np.testing.assert_array_equal(explorer.payouts, uniform.payouts)


def test_seeds_and_runs_share_nothing():
    seeds, runs = [0, 1, 2, 32, 2**32, 2**32 + 1, 2**53 - 1], [0, 1, 2, 32, 2**16, 2**32, 2**32 + 1]
    played = [games(spec(TESTBED, EXPLORER, seed=seed, runs=2**33, steps=400), runs) for seed in seeds]
    means = np.concatenate([game.true_means[:, 0] for game in played])
    noise = np.concatenate([(game.payouts - game.true_means)[..., 0] for game in played])
    assert len(np.unique(means)) == means.size
    assert np.abs(np.corrcoef(noise) - np.eye(len(noise))).max() < 5 / 400**0.5


def test_standard_errors_match_the_scatter_between_seeds():
    rows = over_seeds(spec(TESTBED, EXPLORER, runs=500, steps=20), "summary", 300)
    for metric in ("optimal", "reward", "average_reward", "regret", "identified"):
        assert rows[metric].std() == pytest.approx(rows[metric + "_se"].mean(), rel=0.18)
