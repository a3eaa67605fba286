"""Tables as xarray Datasets."""

import numpy as np
import pytest

import banditgrid
from tests.client.support import certain
from tests.support.studies import study

PAIR = {"arms": [{"family": "bernoulli", "p": ["$left", "$right"]}]}
FIRST = certain()["agents"][:1]


def test_each_table_has_its_own_last_dimension(finished):
    regret = finished.to_xarray()["regret"]
    assert regret.dims == ("agent", "left", "step")
    assert regret.sel(agent="first", left=0).to_numpy().tolist() == list(range(1, 11))
    assert finished.to_xarray("summary")["regret"].to_numpy().tolist() == [[10, 0], [0, 0]]
    assert finished.to_xarray("arms")["share"].sel(left=0).to_numpy().tolist() == [[1, 0], [0, 1]]
    differences = finished.against("last").to_xarray("comparison")["difference"]
    assert differences.sel(agent="first", left=0, metric="regret") == 10


def test_no_rows_make_empty_arrays(finished):
    assert finished.to_xarray(filters="left==7")["regret"].size == 0


def test_axes_ascend_and_cells_left_out_are_nan():
    grid = {"left": [1, 0], "right": [1, 0]}
    spec = certain(grid=grid, bandit=PAIR, agents=FIRST, where=["left <= right"])
    np.testing.assert_array_equal(banditgrid.run(spec).to_xarray("summary")["regret"], [[[0, 10], [np.nan, 0]]])


def test_zipped_axes_share_a_dimension():
    spec = certain(grid={"left": [1, 0], "right": [0, 1]}, zip=[["left", "right"]], bandit=PAIR, agents=FIRST)
    regret = banditgrid.run(spec).to_xarray("summary")["regret"]
    assert (regret.dims, regret["right"].to_numpy().tolist()) == (("agent", "left"), [1, 0])
    assert regret.to_numpy().tolist() == [[10, 0]]


def test_an_agent_repeats_along_an_axis_that_it_does_not_use():
    tuned = {"name": "tuned", "policy": "epsilon_greedy", "epsilon": "$epsilon", "ties": "first"}
    experiment = banditgrid.run(certain(grid={"epsilon": [0, 1], "left": [0, 1]}, agents=[tuned, *FIRST]))
    regret = experiment.to_xarray("summary")["regret"]
    assert regret.sel(agent="first").to_numpy().tolist() == [[10, 0], [10, 0]]
    assert regret.sel(agent="tuned", epsilon=1, left=0) == pytest.approx(5, abs=1)
    assert experiment.to_xarray("summary", "first")["regret"].dims == ("agent", "left")


def test_arrays_far_larger_than_the_table_are_refused():
    axis = {"min": 0, "max": 1, "count": 250}
    agents = [{"name": name, "policy": "epsilon_greedy", "epsilon": f"${name}"} for name in "abc"]
    spec = study(steps=1, grid={"left": [0.3], **dict.fromkeys("abc", axis)}, agents=agents)
    with pytest.raises(banditgrid.QueryError, match="46,875,000 entries of 750 rows"):
        banditgrid.run(spec).to_xarray()
