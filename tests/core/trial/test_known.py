"""Trials whose answers were known before this project computed them."""

from pathlib import Path

import pytest
import yaml

from tests.core.support import assert_near, run

CASES = yaml.safe_load(Path(__file__).with_name("known.yaml").read_text())
RUNS = 40_000


@pytest.mark.parametrize("name", CASES)
def test_known_answer(name):
    case = CASES[name]
    tables = run({"seed": 7, "runs": RUNS, "bandit": case["bandit"], "agents": [case["agent"]], **case["setup"]})
    [cell], arms = tables["summary"].itertuples(), list(tables["arms"].itertuples())
    expected = [(cell, metric, known) for metric, known in case["summary"].items()]
    for metric, by_arm in case.get("arms", {}).items():
        expected += [(arms[arm], metric, known) for arm, known in enumerate(by_arm) if known]
    for row, metric, known in expected:
        value, se = known if isinstance(known, list) else (known, 0.0)
        assert_near(row, metric, value, se, case.get("slack", {}).get(metric, 1e-6 * abs(value)))
        assert getattr(row, f"{metric}_se") <= (
            2 * se or 0.005 * max(1, value)
        )  # an inflated error would excuse any value
