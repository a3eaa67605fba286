"""The migration's reading of a released spec is the same as the package's."""

from importlib import import_module

import numpy as np
import pytest

from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.tables import joined
from tests.core.support import frame, planned
from tests.release.golden import SPECS

manifest_of = import_module("banditgrid.migrations.versions.0002_manifests").manifest_of

NESTED = {"family": "gaussian", "mean": {"family": "uniform", "low": [0, 1, 2], "high": 3}, "std": 1, "count": "$n"}
ODD = {
    "runs": 10,
    "steps": 1001,
    "grid": {
        "n": {"min": 1, "max": 5, "step": 2},
        "c": {"min": 0.01, "max": 7, "count": 4, "scale": "log"},
        "type": [0.3, 0.1, 0.3, 0.2],
        "d": {"min": 0.1, "max": 0.9, "count": 7},
    },
    "zip": [["type", "c"]],
    "where": ["0.2 < $d <= 0.7", "c != 7", "n > 1e0"],
    "bandit": {"arms": [NESTED, {"family": "discrete", "values": [1, 2, 3]}]},
    "agents": [
        {"policy": "ucb", "name": "$d", "c": "$c"},
        {"policy": "index", "formula": "mean + name", "params": {"name": "$d"}},
        {"policy": "epsilon_greedy", "epsilon": "$type"},
    ],
}


@pytest.mark.parametrize("data", [*SPECS.values(), ODD, ODD | {"record": {"every": 10**14}}])
def test_a_migrated_manifest_labels_every_row_as_a_new_one_does(data):
    plan = planned(data)
    migrated, cells = Manifest.from_bytes(manifest_of(plan.spec.to_data())), np.arange(plan.cells)
    assert list(migrated.tables) == list(plan.tables)
    assert migrated.rewards[0] <= plan.manifest.rewards[0] <= plan.manifest.rewards[1] <= migrated.rewards[1]
    for name, table in migrated.tables.items():
        assert table.values.items() <= plan.tables[name].values.items()
        rows, expected = (
            joined([*one.rows(cells, dict.fromkeys(one.values, 0))]) for one in (table, plan.tables[name])
        )
        found = frame(migrated, name, rows)
        assert found.equals(frame(plan.manifest, name, expected)[found.columns])
