"""A spec that has passed every check, with its cells and its size."""

from functools import cached_property

import numpy as np

from banditgrid.core import costs
from banditgrid.core.checks import Mismatches, numbers_out_of_range, refuse_any
from banditgrid.core.errors import SpecError
from banditgrid.core.grid import Grid
from banditgrid.core.kernel.patterns import patterns_of
from banditgrid.core.kernel.variants import Variants
from banditgrid.core.limits import Limits
from banditgrid.core.lineup import Lineup
from banditgrid.core.recording import recorded_steps
from banditgrid.core.spec.domains import Ints, axes_in, leaves
from banditgrid.core.spec.family import Family
from banditgrid.core.spec.model import Spec
from banditgrid.core.spec.policy import fingerprints
from banditgrid.core.tables import tables_of

MOST_EXACT_STEPS = 1_000  # the weights of states reach 2^steps
_TEMPLATES_PER_ARM = 10


class Plan:
    """Raises SpecError. Without `limits`, as for a spec that was accepted before, any size passes."""

    def __init__(self, spec: Spec, limits: Limits | None = None) -> None:
        self.spec = spec
        self._limits = limits = limits or Limits.none()
        limits.check("steps", spec.steps, "steps", ("steps",))
        self.grid = Grid(spec, limits)
        self.cells = self.grid.cells
        self.exact = spec.method == "exact"
        self.runs = 1 if self.exact else spec.runs or 1
        self.pulls = self.cells * self.runs * spec.steps
        limits.check("pulls", self.pulls, "pulls", ("runs",))
        self.steps = recorded_steps(spec, self.cells, limits)

        self.lineup = Lineup(spec.bandit)
        written = sum(entry.size for entry in self.lineup.entries)
        limits.check("arms", written, "arms, in all changes together,", ("bandit",), _TEMPLATES_PER_ARM)
        refuse_any(numbers_out_of_range(spec, self.grid))
        self.arms = self._count_arms()
        refuse_any(iter(Mismatches(spec, self.grid, self.lineup)))
        self.patterns = patterns_of(self.lineup)
        self.tables = tables_of(spec, self.grid, self.steps, int(self.arms.max()))
        self.variants = Variants(spec, self.grid, self.lineup, self.arms)
        limits.check("game_bytes", costs.game_bytes(self), "bytes of working memory")
        if self.exact and self.exact_obstacle:
            raise SpecError.at(("method",), f"this spec cannot be solved exactly: {self.exact_obstacle}")

    def _count_arms(self) -> Ints:
        arms = self.lineup.epochs[0].arms(self.grid.lookup(np.arange(self.cells)))
        self._limits.check("arms", np.max(arms), "arms", ("bandit", "arms"))
        self._limits.check("rows", int(np.max(arms)) * self.cells, "rows of the arms table", ("bandit", "arms"))
        what = "parameters of swept arms, in all cells,"
        self._limits.check("rows", self.swept_numbers * self.cells, what, ("bandit",), 4)
        return np.broadcast_to(np.asarray(arms, np.int64), self.cells)

    @cached_property
    def swept_numbers(self) -> int:
        return sum(len(list(leaves(entry.family))) for entry in self.lineup.entries if axes_in(entry.family))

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
        groups, cells = self.grid.groups(self.grid.axes_of(agent)), self.grid.cells_of(agent)
        return cells[groups[cells].argsort()][groups]

    def with_baselines(self, cells: Ints) -> tuple[Ints, Ints]:
        """`cells` followed by the baselines that are not among them, and the place there of each one's baseline."""
        if not self.spec.compare:
            return cells, np.arange(len(cells))
        joined = np.concatenate([cells, np.setdiff1d(self.baselines[cells], cells)])
        order = joined.argsort()
        return joined, order[joined.searchsorted(self.baselines[cells], sorter=order)]

    @cached_property
    def companies(self) -> Ints:
        """A number shared by the cells that are best worked on together."""
        return self.settings if self.exact else self.baselines

    @cached_property
    def settings(self) -> Ints:
        """A number shared by the cells in which the same agent has the same parameters."""
        agents = self.grid.agent_of(np.arange(self.cells))
        numbers = agents * self.cells
        own = [frozenset(axes_in(agent)) for agent in self.spec.agents]
        for axes in set(own):
            numbers += self.grid.groups(sorted(axes)) * np.array([used == axes for used in own])[agents]
        return numbers

    @cached_property
    def order(self) -> Ints:
        """The cells in the order that they are cut into chunks."""
        return self.companies.argsort(kind="stable")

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
