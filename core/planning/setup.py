"""A spec that has passed the checks that hold for every method, with its cells and their sizes."""

from functools import cached_property

import numpy as np

from banditgrid.core.errors import SpecError
from banditgrid.core.lanes.values import LANES
from banditgrid.core.planning.baselines import baselines_of
from banditgrid.core.planning.checks import Mismatches, misplaced_names, numbers_out_of_range, refuse_any
from banditgrid.core.planning.contexts import Log, context_faults, log_faults, size_faults
from banditgrid.core.planning.dataset import Datasets
from banditgrid.core.planning.grid import Grid
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.patterns import patterns_of
from banditgrid.core.planning.recording import Recorded
from banditgrid.core.planning.variants import Variants
from banditgrid.core.spec.domains import Ints, any_axis, axes_in, leaves
from banditgrid.core.spec.formulas.arithmetic import is_axis
from banditgrid.core.spec.formulas.formula import parse_arithmetic
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import Spec

_FAMILIES_PER_ARM = 5
_TABLE_NUMBERS_PER_ARM = 50
_PARTS_PER_SWEPT_NUMBER = 5
_FEWEST_CELLS = 1_000  # NumPy takes hardly less time for fewer


class Setup:
    """Raises SpecError."""

    def __init__(self, spec: Spec, limits: Limits, datasets: Datasets) -> None:
        self.spec, self.limits = spec, limits
        if (data := spec.bandit.data) and data.id is None:
            remedy = "send the file to POST /v1/datasets, and give the 'id' of the answer in its place"
            raise SpecError.at(("bandit", "data", "file"), f"a server never opens a path; {remedy}")
        self.dataset = datasets(data, limits) if data else None
        self.lineup = Lineup(spec.bandit, self.dataset.facts if self.dataset else None)
        self._check_templates()
        refuse_any(misplaced_names(spec))
        refuse_any(context_faults(spec, self.lineup))
        self.grid = Grid(spec, self.lineup.epochs[0].arms, limits)
        self.cells = self.grid.cells
        self.runs = 1 if spec.method == "exact" else spec.runs or 1
        self.patterns = patterns_of(self.lineup)
        self._check_arithmetic()
        refuse_any(numbers_out_of_range(spec, self.grid))
        self.arms = self._count_arms()
        self.features = self._count_features()
        self.lengths = self._count_steps()
        """Each cell's `steps`."""
        self.pulls = self.runs * sum(self.lengths.tolist())
        limits.check("pulls", self.pulls, "pulls", ("runs",))
        self.recorded = Recorded(spec, self.lengths, int(self.arms.max()), limits)
        self._check_swept_tables()
        refuse_any(size_faults(spec, self.grid, self.lineup, self.features))
        self.log = None
        if data and data.is_log and self.dataset:
            self.log = Log.of(self.dataset.facts, steps := int(self.lengths.max()))
            refuse_any(log_faults(self.dataset.facts, data, self.log, steps))
            limits.check("pulls", self.pulls * self.log.rows_used / steps, "rows of the log, in all runs,", ("runs",))
        refuse_any(iter(Mismatches(spec, self.grid, self.lineup)))
        self.variants = Variants(spec, self.grid, self.lineup, self.arms, self.features, self.lengths)

    def _check_templates(self) -> None:
        """A list repeats all that stands beside it, so a short spec can stand for a vast one."""
        families = numbers = 0
        for entry in self.lineup.entries:
            nested = list(entry.family.element(0).nested())
            families += entry.size * len(nested)
            numbers += entry.size * sum(len(family.table()) for family in nested)
            for place, linear in entry.family.linear():
                repeats = 1 if len(place) > 1 else entry.size  # an element of a list makes one arm
                if isinstance(linear.weights, list):
                    numbers += repeats * len(linear.weights)
                else:
                    families += repeats * len(linear.coefficients()) * len([*linear.weights.element(0).nested()])
        what = "arms and drawn parameters, in all changes together,"
        self.limits.check("arms", families, what, ("bandit",), _FAMILIES_PER_ARM)
        self.limits.check("arms", numbers, "discrete values and weights", ("bandit",), _TABLE_NUMBERS_PER_ARM)

    def _check_arithmetic(self) -> None:
        texts = {leaf.number for leaf in leaves(self.spec) if isinstance(leaf.number, str)}
        parts = sum(parse_arithmetic(text).size for text in texts if not is_axis(text))
        what = f"parts of arithmetic, counted once for each cell and at least {_FEWEST_CELLS:,} times,"
        self.limits.check("swept_numbers", parts * max(self.cells, _FEWEST_CELLS), what, (), _PARTS_PER_SWEPT_NUMBER)

    def _check_swept_tables(self) -> None:
        """A list of one arm's values, or of an agent's numbers, is held for every cell if an axis reaches it."""
        tables = (family.table() for _, template in self.lineup.templates() for family in template.nested())
        numbers = self.cells * sum(len(table) for table in tables if any_axis(table))
        for agent, cells in zip(self.spec.agents, np.diff(self.grid.starts).tolist(), strict=True):
            learning = agent.learning()
            beside = [learning.initial_weight, *(agent.common("range") or ())]  # guesses are worked out with these
            numbers += cells * sum(len(listed) for listed in agent.lists().values() if any_axis([*listed, *beside]))
        if context := self.spec.bandit.context:
            swept = axes_in(context.feature)
            linear = (one for _, template in self.lineup.templates() for _, one in template.linear())
            vectors = bool(swept) + sum(bool(swept or axes_in(one)) for one in linear)
            numbers += self.cells * vectors * int(self.features.max())
        self.limits.check(
            "swept_numbers", numbers, "numbers of swept lists, such as `values`, `weights` and `initial`,", ("grid",)
        )

    def _count_steps(self) -> Ints:
        steps = self.grid.lookup()(self.spec.steps)
        self.limits.check("steps", np.max(steps), "steps", ("steps",))
        return np.broadcast_to(np.asarray(steps, np.int64), self.cells)

    def _count_features(self) -> Ints:
        features = self.grid.lookup()(self.lineup.features)
        self.limits.check("features", np.max(features), "features", ("bandit", "context", "size"))
        return np.broadcast_to(np.asarray(features, np.int64), self.cells)

    def _count_arms(self) -> Ints:
        arms = self.lineup.epochs[0].arms(self.grid.lookup())
        self.limits.check("arms", np.max(arms), "arms", ("bandit", "data" if self.dataset else "arms"))
        self.limits.check("rows", int(np.max(arms)) * self.cells, "rows of the arms table", ("bandit", "arms"))
        what = "parameters of swept arms, in all cells,"
        self.limits.check("rows", self.swept_numbers * self.cells, what, ("bandit",), 4)
        return np.broadcast_to(np.asarray(arms, np.int64), self.cells)

    @property
    def padded_runs(self) -> int:
        """In whole strips, since spare lanes take time and memory too."""
        return -(-self.runs // LANES) * LANES

    @property
    def block_runs(self) -> Ints:
        """The lanes of each cell's blocks."""
        return np.asarray(np.minimum(self.variants.widths, self.padded_runs))

    @cached_property
    def swept_numbers(self) -> int:
        return sum(entry.swept_numbers for entry in self.lineup.entries)

    @cached_property
    def baselines(self) -> Ints:
        """The cell that each one is compared with: itself, if there is no other."""
        return baselines_of(self.grid, self.spec.compare) if self.spec.compare else np.arange(self.cells)

    def with_baselines(self, cells: Ints) -> tuple[Ints, Ints]:
        """`cells` followed by the baselines that are not among them, and the place there of each one's baseline."""
        if not self.spec.compare:
            return cells, np.arange(len(cells))
        joined = np.concatenate([cells, np.setdiff1d(self.baselines[cells], cells)])
        order = joined.argsort()
        return joined, order[joined.searchsorted(self.baselines[cells], sorter=order)]
