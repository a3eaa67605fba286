"""A spec that has passed every check, with its cells and its size."""

from functools import cached_property

import numpy as np

from banditgrid.core.errors import SpecError
from banditgrid.core.planning.checks import Mismatches, numbers_out_of_range, refuse_any
from banditgrid.core.planning.grid import Grid
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.patterns import patterns_of
from banditgrid.core.planning.recording import recorded_steps
from banditgrid.core.planning.variants import Variants
from banditgrid.core.results.tables import tables_of
from banditgrid.core.spec.agent import fingerprints
from banditgrid.core.spec.domains import Ints, any_axis, axes_in
from banditgrid.core.spec.family import Family
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import Spec
from banditgrid.core.studies.game import costs

MOST_EXACT_STEPS = 1_000  # the weights of states reach 2^steps
_FAMILIES_PER_ARM = 5
_TABLE_NUMBERS_PER_ARM = 50


class Plan:
    """Raises SpecError. Without `limits`, as for a spec that was accepted before, any size passes."""

    def __init__(self, spec: Spec, limits: Limits | None = None) -> None:
        self.spec = spec
        self._limits = limits = limits or Limits.none()
        limits.check("steps", spec.steps, "steps", ("steps",))
        self.lineup = Lineup(spec.bandit)
        self._check_templates()
        self.grid = Grid(spec, limits)
        self.cells = self.grid.cells
        self.exact = spec.method == "exact"
        self.runs = 1 if self.exact else spec.runs or 1
        self.pulls = self.cells * self.runs * spec.steps
        limits.check("pulls", self.pulls, "pulls", ("runs",))
        self.steps = recorded_steps(spec, self.cells, limits)
        self.patterns = patterns_of(self.lineup)
        refuse_any(numbers_out_of_range(spec, self.grid))
        self.arms = self._count_arms()
        self._check_swept_tables()
        refuse_any(iter(Mismatches(spec, self.grid, self.lineup)))
        self.tables = tables_of(spec, self.grid, self.steps, int(self.arms.max()))
        self.variants = Variants(spec, self.grid, self.lineup, self.arms)
        limits.check("game_bytes", costs.game_bytes(self), "bytes of working memory")
        if self.exact and self.exact_obstacle:
            raise SpecError.at(("method",), f"this spec cannot be solved exactly: {self.exact_obstacle}")

    def _check_templates(self) -> None:
        """A list repeats all that stands beside it, so a short spec can stand for a vast one."""
        families = numbers = 0
        for entry in self.lineup.entries:
            nested = list(entry.family.element(0).nested())
            families += entry.size * len(nested)
            numbers += entry.size * sum(len(family.table()) for family in nested)
        what = "arms and drawn parameters, in all changes together,"
        self._limits.check("arms", families, what, ("bandit",), _FAMILIES_PER_ARM)
        self._limits.check("arms", numbers, "discrete values and weights", ("bandit",), _TABLE_NUMBERS_PER_ARM)

    def _check_swept_tables(self) -> None:
        """A list of one arm's values, or of an agent's guesses, is held for every cell if an axis reaches it."""
        tables = (family.table() for _, template in self.lineup.templates() for family in template.nested())
        numbers = self.cells * sum(len(table) for table in tables if any_axis(table))
        for agent, cells in zip(self.spec.agents, np.diff(self.grid.starts).tolist(), strict=True):
            learning = agent.learning()
            if isinstance(learning.initial, list) and any_axis([*learning.initial, learning.initial_weight]):
                numbers += cells * len(learning.initial)
        self._limits.check(
            "swept_numbers", numbers, "numbers of swept `values`, `weights` and `initial` lists", ("grid",)
        )

    def _count_arms(self) -> Ints:
        arms = self.lineup.epochs[0].arms(self.grid.lookup(np.arange(self.cells)))
        self._limits.check("arms", np.max(arms), "arms", ("bandit", "arms"))
        self._limits.check("rows", int(np.max(arms)) * self.cells, "rows of the arms table", ("bandit", "arms"))
        what = "parameters of swept arms, in all cells,"
        self._limits.check("rows", self.swept_numbers * self.cells, what, ("bandit",), 4)
        return np.broadcast_to(np.asarray(arms, np.int64), self.cells)

    @cached_property
    def swept_numbers(self) -> int:
        return sum(entry.swept_numbers for entry in self.lineup.entries)

    @property
    def needs(self) -> dict[str, str]:
        """The fingerprints that a worker's policies must have."""
        return {agent.policy: fingerprints()[agent.policy] for agent in self.spec.agents}

    @property
    def result_bytes(self) -> int:
        return self.cells * sum(8 * (1 + len(table.values)) * table.rows_per_cell for table in self.tables.values())

    @cached_property
    def costs(self) -> costs.Costs:
        return costs.exact(self) if self.exact else costs.simulated(self)

    @property
    def work(self) -> float:
        """Seconds on one reference core."""
        return float(self.costs.per_cell.sum() + self.costs.per_run.sum() * self.runs)

    @cached_property
    def baselines(self) -> Ints:
        """The cell that each one is compared with: itself, if there is no other."""
        if not self.spec.compare:
            return np.arange(self.cells)
        agent = self.grid.agents.index(self.spec.compare.baseline)
        groups, cells = self.grid.groups(self.grid.axes_of(agent), np.arange(self.cells)), self.grid.cells_of(agent)
        return cells[groups[cells].argsort()][groups]

    def with_baselines(self, cells: Ints) -> tuple[Ints, Ints]:
        """`cells` followed by the baselines that are not among them, and the place there of each one's baseline."""
        if not self.spec.compare:
            return cells, np.arange(len(cells))
        joined = np.concatenate([cells, np.setdiff1d(self.baselines[cells], cells)])
        order = joined.argsort()
        return joined, order[joined.searchsorted(self.baselines[cells], sorter=order)]

    @cached_property
    def groups(self) -> Ints:
        """A number shared by the cells that are best worked on together."""
        return self.settings if self.exact else self.baselines

    @cached_property
    def settings(self) -> Ints:
        """A number shared by the cells in which the same agent has the same parameters."""
        return np.concatenate(
            [
                index * self.cells + self.grid.groups(sorted(axes_in(agent)), self.grid.cells_of(index))
                for index, agent in enumerate(self.spec.agents)
            ]
        )

    @cached_property
    def order(self) -> Ints:
        """The cells in the order that they are cut into chunks."""
        return self.groups.argsort(kind="stable")

    @cached_property
    def exact_obstacle(self) -> str | None:
        """Why `method: exact` does not apply, if it does not."""
        spec = self.spec
        if (self.arms != 2).any():
            return "it needs exactly two arms"
        if not self.lineup.binary:
            return "it needs Bernoulli arms"
        if any(isinstance(template.parameters()["p"], Family) for _, template in self.lineup.templates()):
            return "it needs fixed probabilities, not drawn ones"
        if not self.lineup.still:
            return "it needs arms that stay as they are, without changes or turnover"
        if not spec.feedback.immediate:
            return "it needs immediate feedback"
        for agent in spec.agents:
            if obstacle := agent.exact_obstacle():
                return f"for the agent {agent.name!r}, {obstacle}"
        if spec.steps > (most := min(self._limits.exact_steps, MOST_EXACT_STEPS)):
            return f"{spec.steps:,} steps pass the limit of {most:,} (BANDITGRID_MAX_EXACT_STEPS)"
        return None
