"""The tables that `record` asks for, through every way of reading them."""

import numpy as np
import pytest

from tests.client.support import certain

# The arms pay 0 and 1 and are pulled in turn, so the rule stops at step 4: there 4 ln 2 first passes its threshold.
IN_TURN = {"policy": "index", "formula": "-n", "ties": "first"}
SPEC = certain(
    runs=3,
    steps=10,
    grid={},
    bandit={"arms": [{"family": "constant", "value": [0, 1], "name": ["old", "new"]}]},
    agents=[IN_TURN | {"name": "rule", "stop": {"rule": "glr", "delta": 0.2}}, IN_TURN | {"name": "endless"}],
    record={"every": 5, "shares": True, "runs": True},
)


def test_shares_and_runs_as_frames_and_arrays(client):
    experiment = client.submit(SPEC)
    assert list(experiment.table("shares").share) == [0.4, 0.6, 0, 1, 0.6, 0.4, 0.4, 0.6]
    assert experiment.to_xarray("shares")["share"].sel(agent="rule", step=10, arm=1) == 1

    runs = experiment.table("runs")
    assert list(runs.columns) == [
        *("agent", "run", "arm", "name", "pulls", "mean", "true_mean", "regret", "size", "winner", "choice")
    ]
    assert list(runs.iloc[5]) == ["rule", 2, 1, "new", 2, 1, 1, 2, 4, 1, 1]
    np.testing.assert_array_equal(experiment.to_xarray("runs")["winner"].sel(run=1, arm=0), [1, np.nan])
    assert len(experiment.table("runs", filters=["run>0", "agent==endless"])) == 4


@pytest.mark.parametrize("server", ["embedded_api", "cluster"])
def test_a_run_with_no_winner_is_exported_with_an_empty_field(server, request):
    api = request.getfixturevalue(server)
    api = api.api if server == "cluster" else api
    last = api.csv(api.run(SPEC), "runs").splitlines()[-1]
    assert last.replace('"', "") == "endless,2,1,new,5,1.0,1.0,5.0,10,,1"
