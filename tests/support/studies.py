"""Specs that take each way through the cluster, and their undisturbed results. All share one kernel."""

import hashlib
from pathlib import Path

import numpy as np

from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import run_whole
from banditgrid.core.spec.model import validate
from banditgrid.store.database import Database
from banditgrid.store.pages import Pages


def study(**changes):
    return {
        "seed": 1,
        "runs": 64,
        "steps": 200,
        "grid": {"left": [0.3, 0.45]},
        "bandit": {"arms": [{"family": "bernoulli", "p": ["$left", 0.5]}]},
        "agents": [{"policy": "epsilon_greedy", "epsilon": 0.1}],
    } | changes


def many_cells(cells=500, **changes):
    """Each chunk holds whole cells."""
    return study(
        **{"runs": 10_000, "grid": {"left": {"min": 0, "max": 1, "count": cells}}, "record": {"points": 5}} | changes
    )


def many_runs(runs=2**19, **changes):
    """Compared cells whose runs are split over chunks, in rounds that `precision` adds."""
    agents = [{"name": f"epsilon {epsilon}", "policy": "epsilon_greedy", "epsilon": epsilon} for epsilon in (0.1, 0.2)]
    stopping = {"compare": {"baseline": "epsilon 0.1"}, "precision": {"metric": "optimal", "se": 0.5 / runs**0.5}}
    return study(**{"runs": runs, "agents": agents} | stopping | changes)


def endless():
    """Days of short games."""
    return study(runs=10**12)


def one_long_game():
    """Minutes, in one chunk."""
    arms = [{"family": "bernoulli", "p": 0.5, "count": 500}]
    return study(runs=1, steps=10**9, grid={}, bandit={"arms": arms}, record={"points": 2})


def undisturbed_bits(spec):
    """A hash of each column of each table, played in memory with no store, scheduler or worker."""
    return {table: _hashes([rows]) for table, rows in run_whole(Plan(validate(spec))).items()}


def stored_bits(database_url, id):
    database = Database(database_url, Path())
    pages = Pages(database, id)
    tables = {
        table: _hashes(pages.read(table, spans))
        for table in ("summary", "curves", "arms", "comparison")
        if (spans := pages.spans(table))
    }
    database.close()
    return tables


def _hashes(parts):
    order = np.concatenate([part["row"] for part in parts]).argsort()
    columns = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    return {name: hashlib.sha256(column.tobytes()).hexdigest() for name, column in columns.items()}
