"""A spec with hidden axes in place of its numbers, so that agents and experiments that differ only in those are alike.

A kernel that is written for it reads every number when it runs, just as it does those of a user's axis.
"""

from typing import TypeVar

import numpy as np

from banditgrid.core.planning.grid import Grid
from banditgrid.core.spec.agent import AgentSpec
from banditgrid.core.spec.base import Model
from banditgrid.core.spec.domains import Amount, Ints, with_leaves
from banditgrid.core.spec.family import Lookup
from banditgrid.core.spec.formulas.arithmetic import uses_t
from banditgrid.core.spec.model import Spec

M = TypeVar("M", bound=Model)

_NO_NAME = "\0"
"""Stands for the agent's name in a kernel's messages. No text of a spec holds it."""

_STEERING = (0, 1)  # a batch of 1 or a weight of 0 spares a kernel some of its code


def _hidden(owner: str, index: int) -> str:
    return f"${owner}{index:064}"  # longer than a user's axis may be


class Blanks:
    def __init__(self, spec: Spec, grid: Grid) -> None:
        self._grid = grid
        equal: dict[float | str, str] = {}  # a kernel keeps what all arms have in common only once
        bandit = with_leaves(
            spec.bandit, lambda number: number if uses_t(number) else equal.setdefault(number, _hidden("b", len(equal)))
        )
        feedback, self._common = _blanked(spec.feedback, "f")
        self._common |= {axis: number for number, axis in equal.items()}
        self._common[_hidden("s", 0)] = spec.steps
        record = spec.record and spec.record.model_copy(
            update={"every": None, "steps": None, "points": None, "scale": "linear"}
        )
        self._world = Spec.model_construct(
            steps=_hidden("s", 0), looks=spec.looks, bandit=bandit, feedback=feedback, agents=[], record=record
        )
        self._agents, self._own = zip(*map(_blanked_agent, spec.agents), strict=True)
        self._world_text = self._world.model_dump_json()

    def spec(self, agent: int) -> Spec:
        """With that one agent, and without what only planning needs."""
        return self._world.model_copy(update={"agents": [self._agents[agent]]})

    def key(self, agent: int) -> tuple[type, str, str]:
        """Equal if `spec` is."""
        return type(self._agents[agent]), self._agents[agent].model_dump_json(), self._world_text

    def about(self, cell: int, message: str) -> str:
        """A kernel's message, with the agent's name and the cell filled in."""
        [agent] = self._grid.agent_of(np.array([cell]))
        return message.replace(repr(_NO_NAME), repr(self._grid.agents[agent])) + self._grid.place_of(cell)

    def constants(self, agents: Ints) -> Lookup:
        """Gives the numbers that all cells of these alike agents share, and for any other no value at all."""

        def look_up(number: float | str) -> Amount:
            meant = {self._own[agent][number] for agent in agents} if number in self._own[agents[0]] else {number}
            first = self._common.get(first := meant.pop(), first)
            return np.empty(0) if meant or isinstance(first, str) else float(first)

        return look_up

    def lookup(self, cells: Ints) -> Lookup:
        """For cells of alike agents."""
        plain = self._grid.lookup(cells)
        agents, places = np.unique(self._grid.agent_of(cells), return_inverse=True)

        def look_up(number: float | str) -> Amount:
            if number not in self._own[agents[0]]:
                return plain(self._common.get(number, number))
            meant = [self._own[agent][number] for agent in agents]
            values = np.array([0 if isinstance(one, str) else one for one in meant], np.float64)[places]
            for text in {one for one in meant if isinstance(one, str)}:
                values = np.where(np.array([one == text for one in meant])[places], plain(text), values)
            return values

        return look_up


def _blanked(part: M, owner: str) -> tuple[M, dict[float | str, float | str]]:
    """With what each of its hidden axes stands for."""
    meant: dict[float | str, float | str] = {}

    def blank(number: float | str) -> float | str:
        if number in _STEERING or uses_t(number):
            return number
        meant[axis := _hidden(owner, len(meant))] = number
        return axis

    return with_leaves(part, blank), meant


def _blanked_agent(agent: AgentSpec) -> tuple[AgentSpec, dict[float | str, float | str]]:
    """A plug-in stays as it is, since its code may use a typed number in any way."""
    return _blanked(agent.model_copy(update={"name": _NO_NAME}), "a") if agent.built_in else (agent, {})
