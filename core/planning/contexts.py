"""Checks on a bandit with a context or a table, and how far a log goes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from banditgrid.core.errors import Location, Problem
from banditgrid.core.planning.dataset import Facts
from banditgrid.core.planning.grid import Grid
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.spec.data import Data
from banditgrid.core.spec.domains import Ints
from banditgrid.core.spec.family import Family
from banditgrid.core.spec.literals import shown
from banditgrid.core.spec.model import Spec

_DEVIATIONS = 5  # chance goes further once in three million
_WIDEST_SPAN = 1e24  # of a squared feature over the ridge, past which 64 bits lose the ridge


class Log(NamedTuple):
    rows: int
    supported_steps: int
    """Those that a run can play without using a row twice."""
    rows_used: int
    """About how many a run of the longest game goes through."""

    @classmethod
    def of(cls, facts: Facts, steps: int) -> "Log":
        """Whatever an agent picks, a row becomes a step with the same chance. Luck may make a run need more."""

        def surely(mean: float, rows: int) -> int:
            return math.floor(max(mean - _DEVIATIONS * math.sqrt(mean * max(0, 1 - mean / rows)), mean / 2))

        mean = sum(facts.kept) / len(facts.arms)
        supported = min(surely(mean, facts.rows), *map(surely, facts.kept, facts.counts))
        return cls(facts.rows, supported, round(steps * facts.rows / mean))


def context_faults(spec: Spec, lineup: Lineup) -> Iterator[Problem]:
    """What needs a context and has none, or cannot go with one."""
    bandit = spec.bandit
    if not lineup.has_context:
        for location, _ in lineup.linear:
            yield Problem.at((*location, "weights"), "weights multiply a context, and the bandit has no 'context'")
        for index, agent in enumerate(spec.agents):
            if agent.contextual:
                cause = f"{agent.policy} needs a context; give the bandit a 'context', or a table as 'data'"
                yield Problem.at(("agents", index, "policy"), cause)
        return
    if spec.looks:
        yield Problem.at(
            ("looks",), "shares are fixed between looks, so they cannot follow a context; use feedback.batch"
        )
    if spec.method == "exact":
        yield Problem.at(("method",), "the exact method takes no context and no data")
    for index, agent in enumerate(spec.agents):
        if bandit.data and bandit.data.is_log and agent.stops:
            cause = "after a stop, steps count the chosen arm's true mean, which a log does not tell"
            yield Problem.at(("agents", index, "stop" if agent.common("stop") else "policy"), cause)
        if lineup.facts and not lineup.facts.features and agent.contextual and not agent.learning().intercept:
            yield Problem.at(
                ("agents", index, "intercept"), "the table has no features, so a model needs its intercept"
            )


def size_faults(spec: Spec, grid: Grid, lineup: Lineup, features: Ints) -> Iterator[Problem]:
    """Lists that do not match the context's size, and features too large for a ridge."""
    lists: list[tuple[Location, int]] = []
    for location, linear in lineup.linear:
        own = linear.weights.lists() if isinstance(linear.weights, Family) else [((), len(linear.weights))]
        lists += (((*location, "weights", *place), length) for place, length in own)
    if context := spec.bandit.context:
        lists += ((("bandit", "context", *place), length) for place, length in context.feature.lists())
    for location, length in lists:
        if (bad := features != length).any():
            size = f"a context of size {features[bad.argmax()]}{grid.place_of(int(bad.argmax()))}"
            yield Problem.at(location, f"{length} values do not match {size}")
            return
    for index, agent in enumerate(spec.agents):
        lookup = grid.lookup(grid.cells_of(index))
        if (ridge := agent.learning().ridge) is not None:
            largest = np.maximum(lineup.largest_feature(lookup), agent.learning().intercept)
            largest = np.where(np.isfinite(largest), largest, 1)  # some families give no bound
            if np.any(largest > np.sqrt(_WIDEST_SPAN * lookup(ridge))):
                cause = f"the ridge is lost in rounding beside features as large as {np.max(largest):.3g}"
                yield Problem.at(("agents", index, "ridge"), f"{cause}; raise it, or scale them")


def log_faults(facts: Facts, data: Data, log: Log, steps: int) -> Iterator[Problem]:
    even = facts.rows / len(facts.arms)
    count, arm = max(zip(facts.counts, facts.arms, strict=True), key=lambda pair: abs(pair[0] - even))
    if data.propensity is None and abs(count - even) > 1 + _DEVIATIONS * math.sqrt(even * (1 - 1 / len(facts.arms))):
        found = (
            f"the arm {shown(arm)} has {count:,} of {facts.rows:,} rows, where uniform logging gives about {even:,.0f}"
        )
        remedy = "name the column with each row's chance of its arm as 'propensity'"
        yield Problem.at(("bandit", "data", "propensity"), f"{found}; {remedy}")
    elif min(facts.kept) < 1:
        arm, lowest = facts.arms[facts.kept.index(min(facts.kept))], shown(facts.lowest_propensity)
        cause = f"with a lowest propensity of {lowest}, a replay would keep less than one row of the arm {shown(arm)}"
        yield Problem.at(("bandit", "data", "propensity"), f"{cause}, so the log supports 0 steps")
    elif data.row_order != "resample" and steps > log.supported_steps:
        cause = f"the log supports {log.supported_steps:,} step{'s' * (log.supported_steps != 1)}, not {steps:,}"
        cost = f"a step takes about {log.rows_used / steps:.3g} of its {log.rows:,} rows"
        if 2 * (fewest := min(facts.kept)) < max(facts.kept):  # as when an arm's name is misspelt in a few rows
            rarest = facts.kept.index(fewest)
            cost = f"the arm {shown(facts.arms[rarest])} has only {facts.counts[rarest]:,} of its {log.rows:,} rows"
        yield Problem.at(("steps",), f"{cause}: {cost}. Ask for fewer steps, or use rows again with order: resample")
