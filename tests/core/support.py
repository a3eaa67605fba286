"""Small specs, and their results as data frames."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from banditgrid.core.errors import SpecError
from banditgrid.core.results.tables import Coded
from banditgrid.core.running.devices import Devices
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.replay import replay
from banditgrid.core.running.rounds import run_whole
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate

DEVICES = Devices("cuda" if os.environ.get("BANDITGRID_DEVICE") == "cuda" else "cpu", threads=1)
DATASETS = {}  # by id
METRICS = ("optimal", "reward", "average_reward", "regret")
SIGMAS = 4.5  # a right value lies further out once in 150,000 tries, and every test is seeded
GREEDY = {"policy": "greedy"}
UNIFORM = {"policy": "uniform"}
EXPLORER = {"policy": "epsilon_greedy", "epsilon": 0.1}
STANDARD = {"family": "gaussian", "mean": 0, "std": 1}
TESTBED = [STANDARD | {"mean": STANDARD, "count": 10}]
# Greedy's `optimal` at step 200, averaged over the pair study's 4,851 pairs, for each guess: from exact enumeration
# by a separate program.
GREEDY_PAIR_MEANS = [0.7362, 0.7583, 0.7836, 0.8098, 0.8344, 0.8534, 0.8703, 0.8835, 0.8941, 0.9027]
# The same for single cells, by left, right and guess.
GREEDY_PAIR_CELLS = {(0.7, 0.8, 0.1): 0.553194986124, (0.25, 0.75, 1): 0.996642453052, (0.4, 0.5, 0.4): 0.627995158733}


def page(name):
    """A page of the manual."""
    return (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text(encoding="utf-8")


def coins(*chances):
    return [{"family": "bernoulli", "p": list(chances)}]


def constants(*values):
    return [{"family": "constant", "value": list(values)}]


def spec(arms=None, *agents, world=None, **keys):
    """A whole spec, by default of a greedy agent and two coins. `world` holds the bandit's other keys."""
    bandit = {"arms": coins(0.4, 0.5) if arms is None else arms, **(world or {})}
    return {"seed": 7, "runs": 100, "steps": 10, "bandit": bandit, "agents": list(agents or [GREEDY])} | keys


def dataset_of(data, limits):
    return DATASETS[data.id]


def planned(data):
    return Plan(validate(data), Limits(), dataset_of)


def frame(manifest, table, rows):
    """Stored rows with their labels, in the table's order of columns."""
    columns = manifest.labels(table, rows["row"]) | rows
    for name, column in columns.items():
        if isinstance(column, Coded):
            columns[name] = np.array(column.names, dtype=object)[column.codes]
    return pd.DataFrame({name: columns[name] for name in manifest.columns(table) if name in columns})


def played(plan, **options):
    tables = run_whole(plan, **options)
    if "comparison" in tables:
        tables["comparison"] = plan.manifest.with_bounds(tables["comparison"], tables["summary"])
    return tables


def run(data, **options):
    """Every table of a spec, by name. It is played on the GPU under BANDITGRID_DEVICE=cuda."""
    plan = planned(data)
    options.setdefault("gpu", DEVICES.gpu_for(plan, plan.runs))
    return {name: frame(plan.manifest, name, rows) for name, rows in played(plan, **options).items()}


def over_seeds(data, table, seeds):
    """A table's rows for each seed from 0. One plan serves them all, since each new one writes out its kernel."""
    plan, found = planned(data), []
    for seed in range(seeds):
        plan.spec = plan.spec.model_copy(update={"seed": seed})
        found.append(frame(plan.manifest, table, played(plan)[table]))
    assert_same_bits(found[-1], run(data | {"seed": seeds - 1})[table])
    return pd.concat(found)


def summary(data):
    return run(data)["summary"]


def last(data):
    """The summary row of a spec with one cell."""
    [row] = summary(data).itertuples()
    return row


def curves(data):
    return run(data)["curves"]


def games(data, runs=None, cell=0):
    """The replays of a cell's runs, with a first axis for the run added to each array."""
    plan = planned(data)
    replays = [replay(plan, cell, number, Limits()) for number in (range(plan.spec.runs) if runs is None else runs)]
    return type(replays[0])(*map(np.stack, zip(*replays, strict=True)))


def refusal(data, limits=None):
    """The first problem of a spec that must not run."""
    with pytest.raises(SpecError) as caught:
        Plan(validate(data), limits or Limits(), dataset_of)
    return caught.value.problems[0]


def assert_near(rows, metric, value, se=0.0, slack=1e-9):
    """`metric` is `value` within sampling error, in one row or in each of a frame's."""
    found, error = np.asarray(getattr(rows, metric)), np.hypot(np.asarray(getattr(rows, metric + "_se")), se)
    excess = np.abs(found - np.asarray(value)) - SIGMAS * error - slack
    assert found.size
    assert np.all(excess <= 0), f"{metric} is {found} +- {error}, not {np.asarray(value)}"


def assert_greedy_pair_study_is_exact(cells):
    np.testing.assert_allclose(cells.groupby("guess").optimal.mean(), GREEDY_PAIR_MEANS, rtol=0, atol=5e-5)
    found = cells.set_index(["left", "right", "guess"]).optimal[list(GREEDY_PAIR_CELLS)]
    np.testing.assert_allclose(found, list(GREEDY_PAIR_CELLS.values()), rtol=0, atol=1e-9)


def assert_same_bits(first, second):
    pd.testing.assert_frame_equal(first.reset_index(drop=True), second.reset_index(drop=True), check_exact=True)


def assert_same_tables(first, second):
    assert first.keys() == second.keys()
    for name in first:
        assert_same_bits(first[name], second[name])
