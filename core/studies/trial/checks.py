"""What cannot go with `looks`."""

from collections.abc import Iterator

import numpy as np

from banditgrid.core.errors import Problem
from banditgrid.core.kernel.agent.policy import Policy, policy_of
from banditgrid.core.planning.setup import Setup
from banditgrid.core.spec.base import shown
from banditgrid.core.spec.domains import Amount
from banditgrid.core.spec.family import Lookup
from banditgrid.core.spec.trial import ZTestStop
from banditgrid.core.studies.trial.bounds import SPENDING
from banditgrid.core.studies.trial.timetable import z_designs

MOST_BOUNDS = 20_000
"""That are worked out from a spending function for one agent. Each takes about a millisecond."""

_ROUNDING = 1e-9


def problems(setup: Setup) -> Iterator[Problem]:
    yield from _of_world(setup)
    for index in range(len(setup.spec.agents)):
        agent, cells = policy_of(setup.spec, index), setup.grid.cells_of(index)
        for key, cause in _of_agent(setup, agent, setup.grid.lookup(cells), setup.arms[cells].astype(np.float64)):
            yield Problem.at(("agents", index, key), cause)


def _of_world(setup: Setup) -> Iterator[Problem]:
    spec, feedback = setup.spec, setup.spec.feedback
    if spec.method == "exact":
        yield Problem.at(("method",), "a spec with 'looks' cannot be solved exactly")
    for key in ("every", "steps", "points"):
        if spec.record and getattr(spec.record, key) is not None:
            yield Problem.at(("record", key), "with 'looks', the rows are recorded at the looks")
    for key in ("drift", "turnover"):
        if getattr(spec.bandit, key) is not None:
            cause = f"{key} moves the arms at every step, but 'looks' plays many steps at once; use `t` or 'changes'"
            yield Problem.at(("bandit", key), cause)
    if feedback.batch != 1:
        yield Problem.at(("feedback", "batch"), "'looks' says when the agents learn, so there is no 'batch'")
    if feedback.lag is not None and feedback.delay != 0:
        yield Problem.at(("feedback", "lag"), "feedback takes a 'lag' or a 'delay', not both")
    if feedback.lag is not None and not setup.lineup.binary:
        yield Problem.at(("feedback", "lag"), "'lag' is for the wins of Bernoulli arms; other rewards take a 'delay'")


def _of_agent(setup: Setup, agent: Policy, lookup: Lookup, arms: Amount) -> Iterator[tuple[str, str]]:
    if obstacle := agent.looks_obstacle():
        yield "policy", f"'looks' needs the chance that the agent pulls each arm, but {obstacle}"
    yield from _of_shares(agent, lookup, arms)
    if isinstance(stop := agent.common("stop"), ZTestStop) and stop.bounds in SPENDING:
        count = len(z_designs(setup.spec, arms, stop, lookup)[0]) * setup.recorded.most
        if count > MOST_BOUNDS:
            what = f"{count:,} {stop.bounds} bounds, one for each look, level, delay and length,"
            yield "stop", f"{what} pass the limit of {MOST_BOUNDS:,}; always_valid bounds have none"


def _of_shares(agent: Policy, lookup: Lookup, arms: Amount) -> Iterator[tuple[str, str]]:
    """Arms that are dropped only leave more room above the floors."""
    fixed, others = agent.common("control_share"), np.asarray(arms)
    rest = np.ones_like(others)
    if fixed is not None:
        others = others - 1
        rest = rest - (1 / (1 + np.sqrt(others)) if fixed == "sqrt" else lookup(fixed))
    for key, sign, fault in ("floor", 1, "is more than"), ("cap", -1, "cannot fill"):
        if (number := agent.common(key)) is not None:
            bound = np.broadcast_to(lookup(number), others.shape)
            if (bad := (others > 0) & (sign * (bound * others - rest) > _ROUNDING)).any():
                value, count, room = (shown(round(float(part[bad][0]), 12)) for part in (bound, others, rest))
                whole = "all pulls" if fixed is None else f"the {room} that the control leaves"
                yield key, f"a {key} of {value} for each of {count} arms {fault} {whole}"
