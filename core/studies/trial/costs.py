"""A model of a trial's time and memory, fitted to `python -m benchmarks trials`."""

import numpy as np

from banditgrid.core.lanes.values import LANES
from banditgrid.core.planning.setup import Setup
from banditgrid.core.studies.study import Costs, row_seconds
from banditgrid.core.studies.trial.timetable import waiting_looks

_BYTES_PER_ARM = 600
_BYTES_PER_WAITING_ARM = 64


def block_bytes(setup: Setup) -> int:
    width = min(int(setup.variants.widths.max()), -(-setup.runs // LANES) * LANES)
    return width * int(setup.arms.max()) * (_BYTES_PER_ARM + _BYTES_PER_WAITING_ARM * waiting_looks(setup))


def costs(setup: Setup) -> Costs:
    run = 1e-9 * len(setup.steps) * 100 * setup.arms.astype(np.float64)
    return Costs(run, row_seconds(setup), float((run * setup.variants.widths).max()))
