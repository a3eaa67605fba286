"""Curves too long to hold are played a window at a time and lie in files, which changes no bit."""

import io
import json
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from banditgrid.core.errors import SpecError
from banditgrid.core.results import spill
from banditgrid.core.results.sketch import Sketch
from tests.core.support import EXPLORER, UNIFORM, assert_same_bits, coins, run, spec

STOPPER = UNIFORM | {"stop": {"rule": "glr", "delta": 0.01}}


def test_every_step_of_long_games_has_the_values_of_a_sparse_record(monkeypatch):
    data = spec(coins(0.4, 0.5), EXPLORER, STOPPER, steps="$length", grid={"length": [20_000, 70_000]}, runs=300)
    data |= {"compare": {"baseline": "uniform"}}
    picked = [1, 2**14, 2**14 + 1, 2**16, 2**16 + 1]
    sparse = run(data | {"record": {"steps": picked}})
    monkeypatch.setattr(spill, "_LONGEST_SERIES", 50_000)
    dense = run(data | {"record": {"every": 1}}, threads=2, seconds=0.01)
    curves = dense.pop("curves")
    assert len(curves) == 2 * 90_000
    assert_same_bits(curves[curves.step.isin(picked) | (curves.step == curves.length)], sparse["curves"])
    for name, rows in dense.items():
        assert_same_bits(rows, sparse[name])


@pytest.mark.parametrize("shape", [(), (0, 3), (5, 2**15), (2, 3, 2**17), (1, 2**20 + 5)])
def test_arrays_are_saved_as_numpy_does(shape):
    array = np.random.default_rng(1).random((*shape, 2))[..., 0]
    ours, theirs = io.BytesIO(), io.BytesIO()
    spill.save(ours, array)
    np.save(theirs, np.asarray(array, order="C"))
    assert ours.getvalue() == theirs.getvalue()
    np.testing.assert_array_equal(spill.load(io.BytesIO(ours.getvalue())), array, strict=True)


def test_large_sketches_merge_into_that_of_all_their_runs():
    values = np.random.default_rng(1).lognormal(size=(2, 20, 3000))
    first, later = (Sketch.of(part.copy()) for part in np.split(values, [2048], axis=2))
    for found, known in zip(first.followed_by(later, np.full(2, 952)), Sketch.of(values), strict=True):
        np.testing.assert_array_equal(found, known)


def test_percentiles_take_no_more_than_the_32_bytes_a_value_that_the_limit_counts():
    values = np.random.default_rng(1).random((1, 100_000, 16))
    tracemalloc.start()
    found = Sketch.of(values).percentiles(np.array([16]), [25, 50, 100])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert values.nbytes + peak < 32 * values.size
    np.testing.assert_allclose(found[:, 0], np.sort(values[0])[:, [3, 7, 15]].T, rtol=1e-3)


def test_the_percentiles_of_one_run_count_as_a_whole_strip():
    with pytest.raises(SpecError, match="percentiles of 3,000,000 recorded steps"):
        run(spec(None, EXPLORER, steps=3 * 10**6, runs=1, record={"every": 1, "percentiles": True}))


_GROWTH = """
import json, sys, banditgrid

def peak(spec):  # getrusage would start from the peak of the parent
    banditgrid.run(spec).summary()
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])

spec = json.loads(sys.argv[1])
before = peak(spec | {"record": {"points": 2}})
print(peak(spec) - before)
"""


def test_a_record_at_the_limit_takes_no_more_memory_than_that(tmp_path):
    limit, data = 200 * 10**6, spec(None, EXPLORER, steps=2 * 10**6, runs=64, record={"every": 1})
    settings = {"BANDITGRID_HOME": str(tmp_path), "BANDITGRID_MAX_GAME_BYTES": str(limit), "BANDITGRID_THREADS": "2"}
    command = [sys.executable, "-c", _GROWTH, json.dumps(data)]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=True)
    assert 0 < int(done.stdout) < limit
