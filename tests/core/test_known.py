"""Answers that were known before this project computed them."""

from pathlib import Path

import pytest
import yaml

from tests.core.support import assert_near, curves

CASES = yaml.safe_load(Path(__file__).with_name("known.yaml").read_text())


@pytest.mark.parametrize("name", CASES)
def test_known_answer(name):
    case = CASES[name]
    spec = {"seed": 7, "bandit": case["bandit"], "agents": [case["agent"]], **case["setup"]}
    rows = curves(spec).set_index("step")
    for step, metrics in case["known"].items():
        row = rows.loc[step]
        for metric, known in metrics.items():
            value, se = known if isinstance(known, list) else (known, 0.0)
            assert_near(row, metric, value, se, case.get("slack", 1e-6 * abs(value) + 1e-9))
        # An inflated error would excuse any value.
        assert row.optimal_se <= (0.5 / (row.runs - 1) ** 0.5 * (1 + 1e-9) if "runs" in spec else 0)
