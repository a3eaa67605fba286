"""What the tables that policies work out beforehand cost."""

import numpy as np

from banditgrid.core.planning.setup import Setup
from banditgrid.core.spec.domains import Floats

_LEAST_SECONDS = 1e-3


def table_seconds(setup: Setup) -> Floats:
    """Each cell's share of its table's. Raises SpecError if all the spec's tables together pass a limit."""
    found, size, seconds = np.zeros(setup.cells), 0.0, 0.0
    for agent in range(len(setup.spec.agents)):
        if (table := setup.spec.agents[agent].precomputed(setup.spec.bandit.sign < 0)) is None:
            continue
        cells, place, own = setup.grid.cells_of(agent), ("agents", agent), []
        settings, users = table.settings(setup.grid.lookup(cells), len(cells))
        for setting in settings:
            cost = table.cost(*setting)
            own.append(cost.seconds + _LEAST_SECONDS)
            size, seconds = size + cost.bytes, seconds + own[-1]
            setup.limits.check("game_bytes", size, "bytes for the tables that policies work out beforehand", place)
            setup.limits.check("table_seconds", seconds, "seconds of working out the policies' tables", place)
        found[cells] = (own / np.bincount(users))[users]
    return found
