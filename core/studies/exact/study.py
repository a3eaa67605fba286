"""Which specs can be solved exactly, and at what cost."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from banditgrid.core.drivers.device import Device
from banditgrid.core.errors import SpecError
from banditgrid.core.planning.setup import Setup
from banditgrid.core.results.outcomes import Outcome, named
from banditgrid.core.results.partial import Partial
from banditgrid.core.spec.domains import Floats, Ints, axes_in
from banditgrid.core.spec.formulas.arithmetic import axes_named
from banditgrid.core.studies.exact.rule import Rule
from banditgrid.core.studies.study import Costs, Study, row_seconds

MOST_EXACT_STEPS = 1_000  # the weights of states reach 2^steps
_COMPILING_SECONDS = 0.05


class ExactStudy(Study):
    exact = True

    @property
    def outcomes(self) -> list[Outcome]:
        return [*named("optimal", "reward", "average_reward", "regret", "share"), *self._flagged]

    @cached_property
    def groups(self) -> Ints:
        """Cells in which the same agent has the same parameters and length share one recursion."""
        grid, shared = self.setup.grid, set(axes_named(self.setup.spec.steps))
        return np.concatenate(
            [
                index * grid.cells + grid.groups(sorted(axes_in(agent) | shared), grid.cells_of(index))
                for index, agent in enumerate(self.setup.spec.agents)
            ]
        )

    def check(self) -> None:
        if obstacle := exact_obstacle(self.setup):
            raise SpecError.at(("method",), f"this spec cannot be solved exactly: {obstacle}")

    def costs(self) -> Costs:
        setup = self.setup
        steps, recorded = setup.lengths + 2.0, setup.recorded
        squares, cubes = (np.array([(one**power).sum() for one in recorded.lists])[recorded.groups] for power in (2, 3))
        _, group, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        choice = np.repeat([agent.nanoseconds(2.0) for agent in setup.spec.agents], np.diff(setup.grid.starts))
        recursion = steps**4 / 24 * (1.1 + 3.5 * choice)
        shared = recursion + 0.2 * cubes / 6 * np.sqrt(sizes[group])
        per_run = 1e-9 * (shared / sizes[group] + 0.2 * squares / 2)
        return Costs(per_run, row_seconds(setup), 1e-9 * float(recursion.max()))

    def kernels(self) -> dict[Hashable, float]:
        blanks = self.setup.variants.blanks
        return {("exact", *blanks.key(agent)[:2]): _COMPILING_SECONDS for agent in range(len(self.setup.spec.agents))}

    def trace(self, agent: int) -> None:
        Rule(self.setup.spec, agent)

    def play(self, cells: Ints, runs: range, work: Floats, device: Device) -> list[tuple[Ints, Partial]]:
        from banditgrid.core.studies.exact.solving import solve  # a process that only plans is spared numba

        return [(np.arange(len(cells)), solve(self.setup, self.outcomes, self.groups, cells, work, device))]


def exact_obstacle(setup: Setup) -> str | None:
    """Why `method: exact` does not apply, if it does not."""
    spec = setup.spec
    if setup.lineup.has_context:
        return "it takes no context and no data"
    if (setup.arms != 2).any():
        return "it needs exactly two arms"
    if not setup.lineup.binary:
        return "it needs Bernoulli arms"
    if any(pattern.drawn for pattern in setup.patterns):
        return "it needs fixed probabilities, not drawn ones"
    if not setup.lineup.still:
        return "it needs arms that stay as they are, without changes, turnover or t"
    if not spec.feedback.immediate:
        return "it needs immediate feedback"
    for flag in ("percentiles", "runs"):
        if getattr(spec.recording, flag):
            return f"it gives only expected values, and plays no runs for `record.{flag}`"
    for agent in spec.agents:
        if agent.stops:
            return f"it follows every game to its last step, and the agent {agent.name!r} can stop"
        if obstacle := agent.exact_obstacle():
            return f"for the agent {agent.name!r}, {obstacle}"
    if (steps := int(setup.lengths.max())) > (most := min(setup.limits.exact_steps, MOST_EXACT_STEPS)):
        return f"{steps:,} steps pass the limit of {most:,} (BANDITGRID_MAX_EXACT_STEPS)"
    return None
