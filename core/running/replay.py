"""One game played again by the same code, with every step or look written down."""

from banditgrid.core.errors import QueryError, SimulationError, SpecError
from banditgrid.core.kernel.transcript import AnyReplay, line_length, read_lines
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.domains import Ints
from banditgrid.core.spec.limits import Limits
from banditgrid.core.studies.simulation import Simulation


def replay(plan: Plan, cell: int, run: int, limits: Limits, steps: int | None = None) -> AnyReplay:
    """The whole game, or its first `steps`."""
    if not isinstance(plan.study, Simulation):
        raise QueryError("an exact experiment plays no games, so there is none to replay")
    if not 0 <= run < plan.runs:
        raise QueryError(f"there is no run {run}; they are numbered from 0 to {plan.runs - 1}")
    if steps is not None and steps < 1:
        raise QueryError(f"a replay needs at least one step, not {steps}")
    length = int(plan.lengths[cell])
    steps = min(steps or length, length)
    kind, turns = plan.study.replay, plan.study.turn_of(cell, steps)
    numbers = turns * line_length(arms := int(plan.arms[cell]), int(plan.features[cell]), kind)
    try:
        limits.check("replay_numbers", numbers, f"numbers in {steps:,} steps of this game (ask for fewer `steps`)")
        return read_lines(kind, plan.study.player.watch(cell, run, turns, numbers), turns, arms)
    except (SpecError, SimulationError) as error:
        raise QueryError(str(error)) from None


def tried_pulls(plan: Plan, cell: int, run: int, steps: Ints) -> Ints:
    """[step, try]: the pulls of many tries of each step, from the run's own past. `replay` must have reached them."""
    assert isinstance(plan.study, Simulation)
    numbers = int(steps[-1]) * line_length(int(plan.arms[cell]), int(plan.features[cell]))
    return plan.study.player.try_again(cell, run, steps, numbers)
