"""What contexts and tables add to a game's time and memory, fitted to `python -m benchmarks contexts`."""

import numpy as np

from banditgrid.core.lanes.values import LANES
from banditgrid.core.planning.setup import Setup
from banditgrid.core.planning.variants import MOST_UNROLLED
from banditgrid.core.spec.domains import Floats

_SLOWING = [14, 16, 19], [1, 1.15, 2.4]  # by the power of two of a model's numbers, as they outgrow the caches
_BY_LANE = 14  # updating each lane's own arm takes as long as a pass over so many
_SLOWEST_LANE = 3.4  # a strip waits for the last of its runs to find a row, which takes so many times the mean


def block_bytes(setup: Setup) -> int:
    """Every block has room for the most arms and features of any cell."""
    arms, size = int(setup.arms.max()) + LANES // 4, int(setup.features.max()) + 2
    numbers = size + arms * size * len({location[-1] for location, _ in setup.lineup.linear})
    if rings := [setup.variants.ring(index) for index, agent in enumerate(setup.spec.agents) if agent.contextual]:
        numbers += arms * size * (size + 3) // 2 + max(rings) * size
    return 8 * numbers * min(int(setup.variants.widths.max()), max(setup.runs, LANES)) * setup.lineup.has_context


def pull_nanoseconds(setup: Setup, plain: Floats) -> Floats:
    """From the time that a pull would take without a context."""
    arms, size, agents = (
        setup.arms.astype(np.float64),
        setup.features + 2.0,
        setup.grid.agent_of(np.arange(setup.cells)),
    )
    contextual, widths = (
        np.array([getattr(agent, flag, False) for agent in setup.spec.agents])[agents]
        for flag in ("contextual", "uses_widths")
    )
    numbers, per_number = arms * size * size / 2, np.where(setup.variants.narrow, 0.032, 0.064)
    per_number = contextual * per_number * np.interp(np.log2(numbers), *_SLOWING)
    choice = per_number * (np.where(widths, 0.5 * numbers, 0) + 2 * arms * size)
    passes = np.where(widths, 0.5, 0.9) if setup.spec.feedback.immediate else 1.4
    update = per_number * numbers * (passes if arms.max() <= MOST_UNROLLED else _BY_LANE / arms)
    if context := setup.spec.bandit.context:
        means = (0.2 + 0.035 * size) * arms * bool(setup.lineup.linear)
        return np.asarray(plain + choice + update + (0.25 + context.feature.nanoseconds) * size + means)
    row = 2 + 0.7 * size * contextual
    if not setup.log:
        return np.asarray(plain + choice + update + row + 0.1 * arms)
    rows_per_step = setup.log.rows_used / setup.lengths.max()
    return np.asarray(update + _SLOWEST_LANE * (arms * (plain + choice + row) + 3 * rows_per_step))
