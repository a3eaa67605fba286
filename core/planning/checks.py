"""Faults that only show once the grid's values are filled in. A single bad cell refuses the spec."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Literal

import numpy as np

from banditgrid.core.errors import Location, Problem, SpecError
from banditgrid.core.planning.baselines import baseline_faults
from banditgrid.core.planning.grid import Grid
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.naming import name_faults
from banditgrid.core.spec.base import shown
from banditgrid.core.spec.domains import Amount, Bools, Domain, Interval, Ints, Leaf, axes_in, domains, leaves
from banditgrid.core.spec.family import Family, LinearParameter
from banditgrid.core.spec.formulas.arithmetic import is_axis, names_in, uses_t
from banditgrid.core.spec.model import MOST_PROBLEMS, Spec
from banditgrid.core.spec.trial import GlrStop

_RARELY = 10  # standard deviations
_TAKING_T = (
    "parameters of arms (but not the lists of discrete), epsilon, temperature, c, power "
    "and thresholds of stop (but not alpha or tuning)"
)


def refuse_any(problems: Iterator[Problem]) -> None:
    if found := list(dict.fromkeys(islice(problems, MOST_PROBLEMS))):
        raise SpecError(found)


def misplaced_names(spec: Spec) -> Iterator[Problem]:
    """Arithmetic that uses t where that has no meaning, or that depends on itself."""
    for location, number, domain in leaves(spec):
        if not isinstance(number, str):
            continue
        names = names_in(number)
        if "t" in names and not domain.timed:
            yield Problem.at(location, f"{shown(number)} cannot depend on t; that is only for {_TAKING_T}")
        counts_arms = location[:2] == ("bandit", "arms") and location[-1] == "count"
        if counts_arms and ("arms" in names or ("steps" in names and "arms" in names_in(spec.steps))):
            yield Problem.at(location, f"{shown(number)} depends on the number of arms, which it helps to make")
        if location == ("steps",) and "steps" in names:
            yield Problem.at(location, f"{shown(number)} depends on itself")


def numbers_out_of_range(spec: Spec, grid: Grid) -> Iterator[Problem]:
    """Those that depend on t are left to the kernel."""
    verdicts: dict[tuple[object, ...], str | None] = {}
    for location, number, domain in _suspects([leaf for leaf in leaves(spec) if not uses_t(leaf.number)]):
        agent = int(location[1]) if location[0] == "agents" and isinstance(number, str) else None
        if (key := (agent, number, domain)) not in verdicts:
            cells = np.arange(grid.cells if isinstance(number, str) else 0) if agent is None else grid.cells_of(agent)
            verdicts[key] = _range_fault(number, grid, cells, domain)
        if verdict := verdicts[key]:
            yield Problem.at(location, verdict)


def _suspects(numbers: list[Leaf]) -> list[Leaf]:
    """The arithmetic and the bad constants. Constants are judged together, since a spec can hold half a million."""
    values = np.array([np.nan if isinstance(leaf.number, str) else leaf.number for leaf in numbers], np.float64)
    marks, good = np.array([id(leaf.domain) for leaf in numbers]), np.zeros(len(numbers), bool)
    for first in np.unique(marks, return_index=True)[1]:
        domain = numbers[first].domain
        good |= (marks == marks[first]) & domain.holds(Interval.point(values)) & domain.computable(values)
    return [numbers[index] for index in np.flatnonzero(~good)]


def _range_fault(number: float | str, grid: Grid, cells: Ints, domain: Domain) -> str | None:
    values = np.atleast_1d(grid.lookup(cells)(number))
    span = f"sizes from {shown(1 if domain.whole else domain.smallest)} to {shown(domain.largest)}"
    for good, cause in (
        (domain.holds(Interval.point(values)), f"is not {domain.description}"),
        (domain.computable(values), f"passes the limit of what can be computed, {span}"),
    ):
        if good.all():
            continue
        value = shown(float(values[good.argmin()]))
        if not isinstance(number, str):
            return f"{value} {cause}"
        if is_axis(number):
            return f"{value}, a value of the axis {number[1:]!r}, {cause}"
        return f"{shown(number)} gives {value}, which {cause}{grid.place_of(cells[good.argmin()])}"
    return None


class Mismatches:
    """Numbers that are each in range but do not go together."""

    def __init__(self, spec: Spec, grid: Grid, lineup: Lineup) -> None:
        self._spec, self._grid, self._lineup = spec, grid, lineup
        self._lookup = grid.lookup()
        self._bounds = lineup.bounds(self._lookup)
        self._arms = lineup.epochs[0].arms(self._lookup)

    def __iter__(self) -> Iterator[Problem]:
        for location, template in self._lineup.templates():
            yield from self._of_template(location, template)
        if context := self._spec.bandit.context:
            for feature in context.feature.elements():
                yield from self._of_template(("bandit", "context"), feature)
        yield from self._of_changes()
        yield from name_faults(self._spec.bandit, self._lineup, self._lookup)
        yield from self._of_agents()
        if self._spec.bandit.drift and all(entry.family.family != "gaussian" for entry in self._lineup.entries):
            yield Problem.at(("bandit", "drift"), "drift moves the means of gaussian arms, and there are none")

    def _of_template(self, location: Location, template: Family) -> Iterator[Problem]:
        for name, parameter in template.parameters().items():
            if isinstance(parameter, Family):
                yield from self._of_template((*location, name), parameter)
                domain = domains(type(template))[name]
                if (bad := ~domain.holds(parameter.support(self._bounds))).any():
                    cause = f"could draw a value that is not {domain.description}"
                    yield Problem.at((*location, name), f"{self._described(parameter, bad)} {cause}")
            elif isinstance(parameter, LinearParameter):
                for key, drawn in ("weights", parameter.coefficients()), ("intercept", [parameter.intercept]):
                    for family in (one for one in drawn if isinstance(one, Family)):
                        yield from self._of_template((*location, name, key), family)
                if not (domain := domains(type(template))[name]).holds(self._bounds(parameter)).all():
                    remedy = "; add link: logistic, or bound the context" * (parameter.link == "identity")
                    cause = f"in some contexts it would not be {domain.description}{remedy}"
                    yield Problem.at((*location, name), cause)
                likely = self._lineup.bounds(self._lookup, _RARELY)(parameter)
                if np.any(np.isfinite(size := np.maximum(-likely.low, likely.high)) & (size > domain.largest)):
                    cause = f"in some contexts it would pass the limit of {shown(domain.largest)}"
                    yield Problem.at((*location, name), cause)
        for wrong, place, cause in template.faults(self._bounds):
            if np.any(wrong):
                yield Problem.at((*location, *place), f"in {self._described(template, wrong)}, {cause}")

    def _of_changes(self) -> Iterator[Problem]:
        changes = self._lineup.epochs[1:]
        for change in changes:
            if np.any(bad := (arms := change.arms(self._lookup)) != self._arms):
                counts = f"{_first(arms, bad)} arms cannot replace {_first(self._arms, bad)}"
                yield Problem.at((*change.location, "arms"), f"{counts}; a change keeps the number of arms")
        for earlier, later in pairwise(changes):
            if np.any(bad := self._lookup(later.at) <= self._lookup(earlier.at)):
                steps = f"step {self._value(later.at, bad)} is not after {self._value(earlier.at, bad)}"
                yield Problem.at((*later.location, "at"), f"{steps}; list the changes in order")

    def _of_agents(self) -> Iterator[Problem]:
        agents, grid = self._spec.agents, self._grid
        arms = np.broadcast_to(self._arms, grid.cells)
        for index, agent in enumerate(agents):
            cells = grid.cells_of(index)
            own = arms[cells]
            for key, numbers in agent.lists().items():
                if np.any(bad := own != len(numbers)):
                    yield Problem.at(
                        ("agents", index, key), f"{len(numbers)} values do not match {_first(own, bad)} arms"
                    )
            for wrong, key, cause in agent.faults(grid.lookup(cells)):
                if np.any(wrong):
                    place = grid.place_of(cells[np.argmax(wrong)]) if np.size(wrong) > 1 else ""
                    yield Problem.at(("agents", index, key), cause + place)
            if agent.stops and np.any(own < 2):
                key, what = ("policy", agent.policy) if agent.stops_itself else ("stop", "a rule")
                yield Problem.at(("agents", index, key), f"{what} needs at least two arms to decide between")
            if agent.bernoulli_only and (agent.common("range") or not self._lineup.binary):
                yield Problem.at(("agents", index, "policy"), f"{agent.policy} needs Bernoulli arms, and no 'range'")
        ranges = {index: ends for index, agent in enumerate(agents) if (ends := agent.common("range"))}
        yield from self._of_unit_rewards("policy", [agent.unit_rewards and agent.policy for agent in agents], ranges)
        glr = [isinstance(agent.common("stop"), GlrStop) and "the rule glr" for agent in agents]
        yield from self._of_unit_rewards("stop", glr, {})
        if self._spec.compare:
            yield from baseline_faults(grid, self._spec.compare)

    def _of_unit_rewards(
        self, key: str, users: Sequence[str | Literal[False]], ranges: Mapping[int, Sequence[float | str]]
    ) -> Iterator[Problem]:
        """`users` name what it is, under each agent's `key`, that needs rewards between 0 and 1, or in its range."""
        grid = self._grid
        low, high = np.repeat([[0.0], [1.0]], grid.cells if ranges else 1, axis=1)
        for index, ends in ranges.items():
            cells = grid.cells_of(index)
            low[cells], high[cells] = map(grid.lookup(cells), ends)

        def problem(bad: Bools, cause: str) -> Problem:
            index = int(grid.agent_of(np.flatnonzero(bad))[0])
            needs = f"{users[index]} needs rewards between {_first(low, bad)} and {_first(high, bad)}"
            return Problem.at(("agents", index, "range" if index in ranges else key), f"{needs}, but {cause}")

        bounded = np.repeat(list(map(bool, users)), np.diff(grid.starts))
        for _, template in self._lineup.templates() if ranges or (bounded.any() and not self._lineup.binary) else ():
            support = template.pays(self._bounds)
            if np.any(outside := (support.low < low) | (support.high > high)) and (bad := outside & bounded).any():
                mendable = key == "policy" and np.isfinite(support.high - support.low).all()
                remedy = "; give the agent a 'range' that holds them" if mendable else ""
                yield problem(bad, f"{self._described(template, bad)} can pay others{remedy}")
                break
        if (drift := self._spec.bandit.drift) and np.any(bad := bounded & (self._lookup(drift.std) > 0)):
            yield problem(bad, f"a drift of {self._value(drift.std, bad)} leads out of them")

    def _value(self, number: float | str, bad: bool | Bools) -> str:
        if uses_t(number):
            return shown(number)
        value = _first(self._lookup(number), bad)
        if not isinstance(number, str):
            return value
        return f"{value} (axis {number[1:]!r})" if is_axis(number) else f"{value} (from {shown(number)})"

    def _described(self, template: Family, bad: bool | Bools) -> str:
        """A family with its parameters in the first bad cell."""
        if facts := self._lineup.facts:
            return f"the table, with rewards from {shown(facts.lowest_reward)} to {shown(facts.highest_reward)},"
        parts = [
            f"{name} {self._value(number, bad) if isinstance(number, int | float | str) else _origin(number)}"
            for name, number in template.parameters().items()
        ] or [self._value(f"${axis}", bad) for axis in sorted(axes_in(template))]
        return f"the {template.family} family" + (f" with {' and '.join(parts)}" if parts else "")


def _origin(parameter: object) -> str:
    return "from the context" if isinstance(parameter, LinearParameter) else "drawn"


def _first(values: Amount, bad: bool | Bools) -> str:
    return shown(float(np.ravel(values)[np.argmax(bad) if np.size(values) > 1 else 0]))
