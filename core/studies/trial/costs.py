"""A model of a trial's time and memory."""

import numpy as np

from banditgrid.core.kernel.agent.policy import Policy, policy_of
from banditgrid.core.planning.setup import Setup
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.spec.family import Bounds
from banditgrid.core.spec.trial import PosteriorStop
from banditgrid.core.studies.study import Costs, row_seconds
from banditgrid.core.studies.trial.timetable import waiting_looks

_BYTES_PER_ARM = 600
_BYTES_PER_WAITING_ARM = 64
_OBSERVING = 4  # nanoseconds for a pull
_INTEGRALS = {"thompson": 40.0, "top_two": 40.0, "gaussian_thompson": 18.0}  # for an arm's chance of being the best
_PAIRS = {"top_two": 2.4}  # for each other arm: `agent.given` chooses anew for every arm that may lead


def block_bytes(setup: Setup) -> int:
    width = int(setup.block_runs.max())
    return width * int(setup.arms.max()) * (_BYTES_PER_ARM + _BYTES_PER_WAITING_ARM * waiting_looks(setup))


def costs(setup: Setup) -> Costs:
    cells = map(setup.grid.cells_of, range(len(setup.spec.agents)))
    own = [_of_an_arm(setup, policy_of(setup.spec, agent), its) for agent, its in enumerate(cells)]
    run = 1e-9 * (40 + setup.recorded.counts * setup.arms * np.concatenate(own))
    return Costs(run * setup.padded_runs / setup.runs, row_seconds(setup), float((run * setup.block_runs).max()))


def _of_an_arm(setup: Setup, policy: Policy, cells: Ints) -> Floats:
    """Nanoseconds at a look, if no run stops and the pulls go to the slowest family."""
    bounds, arms = Bounds(setup.grid.lookup(cells), tail=3), setup.arms[cells].astype(np.float64)
    pulls, rewards = setup.lengths[cells] / setup.recorded.counts[cells] / arms, np.zeros(len(cells))
    for _, template in () if setup.lineup.binary else setup.lineup.templates():
        paying = pulls if template.chance is None else pulls * np.fmin(bounds(template.chance).high, 1)
        rewards = np.fmax(rewards, template.summed_nanoseconds(bounds, paying))
    if type(policy).observe is not Policy.observe and not setup.lineup.binary:
        rewards += _OBSERVING * pulls
    binary, stop = setup.lineup.binary, policy.common("stop")
    choice = _INTEGRALS.get(policy.policy, np.minimum(4 * policy.nanoseconds(arms) / arms, 20))
    if isinstance(stop, PosteriorStop):  # which shares its first integral with a Thompson policy
        integral = _INTEGRALS["thompson" if binary else "gaussian_thompson"]
        others = 1.2 * stop.against_control + 3 * bool(stop.equivalence or stop.futility)
        choice = np.maximum(choice, integral) + others * integral
    choice = choice + _PAIRS.get(policy.policy, 0) * arms
    extras = (policy.common("floor"), policy.common("cap"), setup.spec.feedback.delay, setup.spec.feedback.lag)
    return np.asarray(9 + 5 * sum(map(bool, extras)) + rewards + choice)
