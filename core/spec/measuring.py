"""What a spec asks to have measured: at which steps, against which agent, and how precisely."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from banditgrid.core.spec.base import (
    Constant,
    Count,
    Many,
    Model,
    Name,
    refuse,
    shown,
)


def _true_or_false(value: object) -> object:
    if not isinstance(value, bool | None):
        refuse(f"{shown(value)} is not true or false")
    return value


Flag = Annotated[bool | None, BeforeValidator(_true_or_false)]


class Record(Model):
    """The steps that get a row in `curves`, besides the last, and what else is recorded.

    `average` makes `optimal` and `reward` means since the recorded step before, and `percentiles` adds those of
    regret to `curves`. `shares` and `runs` each add the table of that name.
    """

    every: Count | None = Field(default=None, description="Each so many steps.")
    steps: Many[Count] | None = Field(default=None, description="These steps.")
    points: Count | None = Field(default=None, description="So many steps, spread over the game.")
    scale: Literal["linear", "log"] = Field(default="linear", description="How `points` are spread.")
    average: Flag = None
    percentiles: Flag = None
    shares: Flag = None
    runs: Flag = None

    @property
    def picks_steps(self) -> bool:
        return (self.every, self.steps, self.points) != (None, None, None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.every, self.steps, self.points].count(None) < 2:
            refuse("record takes only one of 'every', 'steps' and 'points'")
        if self.scale == "log" and self.points is None:
            refuse("a log scale needs 'points'", "scale")
        return self


class Compare(Model):
    """Paired differences from the agent named `baseline`. `at` holds some of its axes at one value each."""

    baseline: Name
    at: dict[Name, Constant] | None = None


class Precision(Model):
    """Double a cell's runs until the standard error of `metric` at the last step is at most `se`."""

    metric: Annotated[Name, Field(examples=["optimal", "regret"])]
    se: Constant

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.se <= 0:
            refuse(f"{shown(self.se)} is not above 0", "se")
        return self
