"""Playing a chunk's runs, in tasks that are small enough to share among threads and to stay in the cache."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from banditgrid.core.drivers.control import Control
from banditgrid.core.drivers.cpu import LARGEST_BATCH, Played, kernel_for
from banditgrid.core.kernel.memory.block import FIRST_SHARE, IDENTIFIED
from banditgrid.core.results.moments import differences
from banditgrid.core.results.partial import Partial, merged
from banditgrid.core.results.sketch import Sketch
from banditgrid.core.results.tables import METRICS
from banditgrid.core.running.chunks import power_of_two_below
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Ints

_GAMES_PER_TASK = 2**20
_NUMBERS_PER_TASK = 2**19
_TASKS_PER_THREAD = 8

Mapper = Callable[..., Iterator[Partial]]


def simulate(
    plan: Plan, cells: Ints, runs: range, threads: int, spread: Mapper, control: Control
) -> Iterator[tuple[Ints, Partial]]:
    """Batches of `cells`, each as its places and its statistics. `spread` is `map`, on threads."""
    least = int(plan.variants.widths[cells].max())
    numbers = 3 * len(METRICS) * len(plan.steps) + plan.swept_numbers
    together = min(len(cells), max(LARGEST_BATCH, min(_GAMES_PER_TASK // len(runs), _NUMBERS_PER_TASK // numbers)))
    length = power_of_two_below(_GAMES_PER_TASK // together, least)
    wanted = threads * (_TASKS_PER_THREAD if numbers < _NUMBERS_PER_TASK else 1)  # each task has its own moments
    while threads > 1 and -(-len(cells) // together) * -(-len(runs) // length) < wanted:
        if length > least and together <= LARGEST_BATCH:
            length //= 2
        elif together > 1:
            together //= 2
        else:
            break
    batches = np.array_split(np.arange(len(cells)), -(-len(cells) // together))
    slices = [runs[first : first + length] for first in range(0, len(runs), length)]
    tasks = ((cells[batch], some) for batch in batches for some in slices)
    results = spread(lambda task: _play(plan, task[0], task[1], control), tasks)
    return ((batch, merged(islice(results, len(slices)))) for batch in batches)


def _play(plan: Plan, own: Ints, runs: range, control: Control) -> Partial:
    """A baseline that is not among the cells is played again, for its values in each run."""
    control.check()
    cells, baselines = plan.with_baselines(own)
    pieces = [
        (places, kernel_for(plan, variant).play(plan, cells[places], runs, control))
        for variant, places in plan.variants.among(cells)
    ]
    played = pieces[0][1]
    if len(pieces) > 1:
        order = np.concatenate([places for places, _ in pieces]).argsort()
        played = Played(*(np.concatenate(parts)[order] for parts in zip(*(piece for _, piece in pieces), strict=True)))
    moments, finals, totals = (array[: len(own)] for array in played)
    return Partial(
        runs.start,
        runs.stop,
        np.full(len(own), len(runs)),
        moments,
        differences(played.finals, baselines) if plan.spec.compare else np.zeros((len(own), 3, 0)),
        totals[:, FIRST_SHARE:],
        totals[:, IDENTIFIED],
        *Sketch.of(finals[:, -1]),
    )
