"""Runs that double until a metric is precise enough."""

import numpy as np
import pytest

from tests.core.support import (
    EXPLORER,
    GREEDY,
    STANDARD,
    assert_same_bits,
    assert_same_tables,
    coins,
    last,
    over_seeds,
    planned,
    run,
    spec,
    summary,
)

NOISY = spec([STANDARD | {"std": "$noise", "count": 2}], grid={"noise": [0.1, 0.4, 1, 3]}, runs=50_000)
PRECISE = {"precision": {"metric": "reward", "se": 0.01}}


def test_each_cell_stops_at_the_first_doubling_that_is_precise_enough():
    """A standard error of 0.01 takes (noise / 0.01)^2 runs: 100, 1,600, 10,000 and 90,000."""
    assert summary(NOISY | PRECISE).runs.tolist() == [1024, 2048, 16_384, 50_000]
    assert planned(NOISY | PRECISE).pulls == 4 * 50_000 * 10


def test_runs_is_the_most_even_below_the_first_round():
    assert summary(NOISY | PRECISE | {"runs": 100}).runs.tolist() == [100] * 4


def test_a_cell_has_the_bits_of_a_plain_experiment_with_the_runs_it_used():
    tables = run(NOISY | PRECISE)
    for cell in tables["summary"].itertuples():
        for name, plain in run(NOISY | {"runs": int(cell.runs)}).items():
            assert_same_bits(tables[name][tables[name].noise == cell.noise], plain[plain.noise == cell.noise])


@pytest.mark.parametrize(("threads", "seconds"), [(2, 1.5), (1, 1e-6), (3, 1e-4)])
def test_threads_and_chunks_change_no_bit(threads, seconds):
    data = NOISY | PRECISE | {"agents": [GREEDY, EXPLORER], "compare": {"baseline": "greedy"}}
    assert_same_tables(run(data), run(data, threads=threads, seconds=seconds))


@pytest.mark.parametrize("seconds", [1.5, 1e-5])
@pytest.mark.parametrize("baseline", ["calm", "wild"])
def test_compared_cells_stop_together(baseline, seconds):
    """Each agent stays on one arm, and so would need 1,600 or 10,000 runs."""
    agents = (GREEDY | {"name": name, "initial": guesses} for name, guesses in [("calm", [0, -9]), ("wild", [-9, 0])])
    data = spec([STANDARD | {"std": [0.4, 1]}], *agents, runs=10**6, **PRECISE)
    compared = data | {"compare": {"baseline": baseline}}
    apart, together = summary(data).runs, run(compared, seconds=seconds)
    assert (apart.tolist(), together["summary"].runs.tolist()) == ([2048, 16_384], [16_384] * 2)
    plain = {key: value for key, value in compared.items() if key != "precision"}
    assert_same_tables(together, run(plain | {"runs": 16_384}))


@pytest.mark.parametrize("metric", ["optimal", "reward", "average_reward", "regret"])
def test_errors_are_honest_on_rare_events(metric):
    """One run in 2,000 pulls the arm that pays nothing, so the first 1,024 runs usually show no variance at all."""
    rare, goal = 1 / 2000, 1e-4
    data = spec(coins(0, 1), EXPLORER | {"epsilon": 2 * rare, "initial": [0, 1]}, runs=10**7, steps=1)
    rows = over_seeds(data | {"precision": {"metric": metric, "se": goal}}, "summary", 40)
    misses, errors = rows[metric] - (rare if metric == "regret" else 1 - rare), rows[metric + "_se"]
    assert 0 < errors.min() <= errors.max() <= goal
    assert np.sqrt(np.mean(misses**2)) < 1.5 * goal
    assert np.mean(np.abs(misses) <= 2 * errors) >= 0.8


def test_a_certain_outcome_stops_once_its_wilson_interval_is_narrow():
    row = last(spec(coins(0.5, 0.5), runs=10**8, precision={"metric": "optimal", "se": 1e-4}))
    assert 4096 <= row.runs <= 32_768
