"""Where a kernel leaves each outcome, in the three areas that it writes for a cell.

`moments`, [shift, total, squares][point][outcome], has the means of curves, which are added up as they are played.
`totals` has whole numbers, summed over all runs. `values`, [series][run], has all else, for the driver to reduce.
"""

import math
from collections.abc import Mapping, Sequence

from banditgrid.core.kernel.memory.block import FAULT
from banditgrid.core.results.outcomes import RUN, STEP, Key, Outcome, Scope


class Layout:
    def __init__(self, outcomes: Sequence[Outcome], sizes: Mapping[Key, int], compared: bool) -> None:
        self.outcomes, self.sizes = outcomes, sizes
        self.curves = [one for one in outcomes if one.scope == STEP and one.reducer == "moments"]
        self.compared = [one for one in outcomes if compared and one.is_metric]
        self.totals: dict[tuple[str, Scope], slice] = {}
        self.values: dict[tuple[str, Scope], slice] = {}
        self.total_count, self.series = FAULT + 1, 0
        for outcome in [*outcomes, *(one._replace(scope=RUN) for one in self.compared)]:
            key, size = (outcome.source, outcome.scope), math.prod(sizes[key] for key in outcome.scope)
            if outcome.reducer in ("count", "sum"):
                self.totals[key] = slice(self.total_count, self.total_count + size)
                self.total_count += size
            elif outcome not in self.curves and key not in self.values:
                self.values[key] = slice(self.series, self.series + size)
                self.series += size

    @property
    def moments(self) -> int:
        """How many there are of each order."""
        return self.sizes["step"] * len(self.curves)

    def bytes(self, runs: int) -> int:
        return 8 * (3 * self.moments + self.series * runs)
