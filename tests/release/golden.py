"""What the release 0.1.0 gave for each spec of specs.yaml."""

import hashlib
import json
from pathlib import Path

import pytest
import yaml

from tests.core.support import run

FOLDER = Path(__file__).parent
SPECS = yaml.safe_load((FOLDER / "specs.yaml").read_text(encoding="utf-8"))

_METRICS = [name + end for name in ("optimal", "reward", "average_reward", "regret") for end in ("", "_se")]
_BEYOND_THE_MEAN = ["identified", "identified_se", "regret_p5", "regret_p50", "regret_p95", "regret_p99"]
# The comparison's `low` and `high` are left out: they follow from the rest, by a rule that is free to improve.
MEASURES = {
    "curves": ["step", "runs", *_METRICS],
    "summary": ["step", "runs", *_METRICS, *_BEYOND_THE_MEAN],
    "arms": ["arm", "share"],
    "comparison": ["metric", "difference", "se"],
}
_NAMES = ("agent", "metric")


def digests(spec, **options):
    """Play a spec, and sum up each of its tables. `options` go to `run`."""
    return digests_of(spec, run(spec, **options))


def digests_of(spec, tables):
    """A hash of each data frame. Exact answers are promised only to 1e-12, so they stay as lists of values."""
    found = {name: released_columns(spec, name, tables[name]) for name in MEASURES if name in tables}
    if spec.get("method") == "exact":
        return found
    return {name: hashed(columns) for name, columns in found.items()}


def hashed(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def golden(name):
    """What the digests of a spec must equal."""
    tables = json.loads((FOLDER / "golden.json").read_text(encoding="utf-8"))[name]
    return {table: digest if isinstance(digest, str) else nearly(digest) for table, digest in tables.items()}


def nearly(columns):
    return {name: values if name in _NAMES else pytest.approx(values, abs=1e-12) for name, values in columns.items()}


def released_columns(spec, table, frame):
    """The columns that the release had, as lists, whatever else the table has gained."""
    names = ["agent", *spec.get("grid", {}), *MEASURES[table]]
    if spec.get("method") == "exact":
        names = [name for name in names if name not in _BEYOND_THE_MEAN]
    return {name: _values(name, frame[name]) for name in names}


def _values(name, column):
    if name in _NAMES:
        return list(map(str, column))
    numbers = column.astype(float)
    if name == "se" or name.endswith("_se"):  # an error of 0 may be given as null
        numbers = numbers.fillna(0)
    return numbers.astype(object).where(numbers.notna(), None).tolist()
