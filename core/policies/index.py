import keyword
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from banditgrid.core.kernel.agent.formula import compile_for
from banditgrid.core.spec.base import refuse, shown
from banditgrid.core.spec.domains import Bools
from banditgrid.core.spec.family import Lookup
from banditgrid.core.spec.formulas.formula import DRAWS, MOST_PARTS, RESERVED, Term, parse
from banditgrid.core.toolkit import (
    BOOL,
    LARGEST,
    REAL,
    Agent,
    Amount,
    Arm,
    Guessing,
    Number,
    Value,
    Variable,
    maximum,
    minimum,
    when,
)


class Index(Guessing):
    """Untried arms first, and then the highest value of `formula`, in which `params` name numbers."""

    policy: Literal["index"]
    formula: Annotated[str, Field(strict=True)]
    params: Annotated[dict[str, Number], REAL, Field(max_length=MOST_PARTS)] = {}

    solvable = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.params:
            if name in RESERVED or not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
                refuse(f"{shown(name)} cannot name a parameter: it is taken, or not one word of ASCII", "params")
        try:
            self._parsed()
        except ValueError as error:
            refuse(str(error), "formula")
        return self

    def _parsed(self) -> Term:
        return parse(self.formula, frozenset(self.params))

    def choose(self, agent: Agent) -> Value:
        formula, broken = compile_for(agent, self._parsed(), self.params), Variable.in_lanes(False, BOOL)

        def score(arm: Arm) -> Value:
            value = arm.if_tried(minimum(LARGEST[agent.kind], formula(arm)))
            broken.value |= value != value
            return maximum(value, -LARGEST[agent.kind])

        chosen = agent.highest(score)
        with when(broken.value, likely=False):
            for arm in agent.each_arm(unroll=False):  # while some arm is untried, the formula has no say
                broken.value &= arm.n > 0
            agent.fail_where(broken.value, f"its formula {shown(self.formula)} gave NaN")
        return chosen

    def exact_obstacle(self) -> str | None:
        return "its formula has a random draw" if self._parsed().uses(DRAWS) else super().exact_obstacle()

    def looks_obstacle(self) -> str | None:
        return self.exact_obstacle()

    def fits_32_bits(self, lookup: Lookup) -> bool | Bools:
        """Only if all its numbers together cannot set two of its parts far apart."""
        formula, stretch = self._parsed(), np.ones(1)
        for part in formula.parts():
            if isinstance(part.head, float) or part.head in self.params:
                size = np.abs(lookup(part.head if isinstance(part.head, float) else self.params[part.head]))
                size = np.where(size > 0, size, 1).clip(1e-3, 1e3)
                stretch = stretch * np.maximum(size, 1 / size)
        return formula.tame & (stretch <= 100)

    def nanoseconds(self, arms: Amount) -> Amount:
        return (0.08 + self._parsed().nanoseconds) * arms
