"""The registers of what is measured and of the tables that show it. Routes, the client and plots follow from them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Key = Literal["step", "arm"]
Scope = tuple[Key, ...]
"""What a run has one value for."""
RUN: Scope = ()
STEP: Scope = ("step",)
ARM: Scope = ("arm",)
STEP_AND_ARM: Scope = ("step", "arm")

Kind = Literal["mean", "proportion", "percentile", "error", "bound", "whole", "value"]
"""A proportion is the share of runs in which something holds, and a bound is an end of an interval, which is
worked out on reading."""

Values = Literal["any", "from 0", "rewards"]
"""What one run can give, unless it is a share. Intervals keep within it."""

PERCENTILES = (5, 50, 95, 99)


@dataclass(frozen=True)
class Column:
    """A measured column of a table."""

    title: str
    kind: Kind
    is_share: bool = False
    """It lies from 0 to 1, and is shown as a percentage."""
    per_step: bool = False
    """It is a total so far, divided by the step."""
    among: str | None = None
    """Only the runs that this mask picks count, so it can be null."""
    values: Values = "any"
    of_pull: bool = False
    """It is of a step's own pull or, if the record is averaged, of those since the recorded step before."""


RUNS = {"runs": Column("Runs used", "whole")}
COMPARISON = {
    "difference": Column("Difference", "mean"),
    "se": Column("Standard error", "error"),
    "low": Column("Lower end of the 95% interval", "bound"),
    "high": Column("Upper end of the 95% interval", "bound"),
}


class Outcome(NamedTuple):
    name: str
    title: str
    """Empty for one that is only a mask, and has no column."""
    scope: Scope
    reducer: Literal["moments", "count", "sum", "sketch", "each"] = "moments"
    """A mean with its error; the same for a condition; the mean of whole numbers, with no error; percentiles; or no
    reduction at all, but each run's own value."""
    is_share: bool = False
    per_step: bool = False
    """A run gives its total so far, and tables show that divided by the step."""
    recent: bool = False
    """A `sum` of totals so far, which tables show as their growth per step since the recorded step before."""
    whole: bool = False
    """It is a count of steps, or an arm's number."""
    among: str | None = None
    """The mask of the runs that count: a `count` of the same scope."""
    of: str | None = None
    """The name of its values and columns, if outcomes of several scopes or reducers share that."""
    values: Values = "any"
    of_pull: bool = False

    @property
    def source(self) -> str:
        """The name under which a loop reports its values."""
        return self.of or self.name

    @property
    def columns(self) -> dict[str, Column]:
        if not self.title:
            return {}
        if self.reducer == "sketch":
            return {f"{self.source}_p{level}": self._percentile(level) for level in PERCENTILES}
        if self.reducer == "each":
            return {self.source: Column(self.title, "whole" if self.whole else "value")}
        kind: Kind = "proportion" if self.reducer == "count" else "mean"
        value = {
            self.source: Column(self.title, kind, self.is_share, self.per_step, self.among, self.values, self.of_pull)
        }
        error = {f"{self.source}_se": Column(f"{self.title}, standard error", "error")}
        return value if self.reducer == "sum" else value | error

    def _percentile(self, level: int) -> Column:
        title = f"Median {self.title.lower()}" if level == 50 else f"{self.title}, {level}th percentile"
        return Column(title, "percentile", self.is_share)

    @property
    def is_metric(self) -> bool:
        """Every run has one final value, so `compare` can pair it."""
        return self.reducer == "moments" and self.scope in (RUN, STEP) and self.among is None

    @property
    def difference(self) -> str:
        """The name of the accumulator of its differences from the baseline."""
        return f"{self.name} difference"


def named(*names: str) -> list[Outcome]:
    return [OUTCOMES[name] for name in names]


DECISION = [
    Outcome("stopped", "Stopped", STEP, is_share=True),
    Outcome("correct", "Right winner", STEP, is_share=True),
    Outcome("wrong", "Wrong winner", STEP, is_share=True),
    Outcome("size", "Steps until the stop", RUN, values="from 0"),
    Outcome("size percentiles", "Steps until the stop", RUN, "sketch", of="size", whole=True),
    Outcome("lifted", "Won by another arm than the control", RUN, "count", is_share=True),
    Outcome("lift_bias", "Bias of the winner's lift", RUN, among="lifted"),
    Outcome("pulls", "Pulls until the stop", ARM, values="from 0"),
    Outcome("won", "Won", ARM, "count", is_share=True),
    Outcome("chosen", "Chosen", ARM, "count", is_share=True),
    Outcome("measured", "", ARM, "count"),
    Outcome("bias", "Bias of the mean", ARM, among="measured"),
    Outcome("coverage", "Coverage of the 95% interval", ARM, "count", is_share=True, among="measured"),
]
"""Of runs that end in a decision. A study lists them first, so that its tables lead with them."""

FLAGGED = {
    "percentiles": [Outcome("regret percentiles", "Regret", STEP, "sketch", of="regret")],
    "shares": [Outcome("recent share", "Share of pulls", STEP_AND_ARM, "sum", of="share", is_share=True, recent=True)],
    "runs": [
        Outcome("each pulls", "Pulls", ARM, "each", of="pulls", whole=True),
        Outcome("each mean", "Sample mean", ARM, "each", of="mean"),
        Outcome("each true mean", "True mean", ARM, "each", of="true_mean"),
        Outcome("each regret", "Regret", RUN, "each", of="regret"),
    ],
}
"""What each flag of `record` adds."""

EACH_DECISION = [
    Outcome("each size", "Steps until the stop", RUN, "each", of="size", whole=True),
    Outcome("each winner", "Winner", RUN, "each", of="winner", whole=True),
    Outcome("each choice", "Choice", RUN, "each", of="choice", whole=True),
]
"""What `record.runs` adds to that if runs end in a decision."""

OUTCOMES = {
    outcome.name: outcome
    for outcome in [
        *DECISION,
        Outcome("optimal", "Optimal pulls", STEP, is_share=True, of_pull=True),
        Outcome("reward", "Reward", STEP, values="rewards", of_pull=True),
        Outcome("average_reward", "Average reward", STEP, per_step=True, values="rewards"),
        Outcome("regret", "Regret", STEP, values="from 0"),
        Outcome("rows_used", "Rows of the log used", STEP, values="from 0"),
        Outcome("identified", "Best arm identified", RUN, "count", is_share=True),
        Outcome("final regret", "Regret", RUN, "sketch", of="regret"),
        Outcome("share", "Share of pulls", ARM, "sum", is_share=True, per_step=True),
    ]
}


class TableKind(NamedTuple):
    description: str
    keys: tuple[str, ...]
    """The columns that tell the rows of one cell apart."""
    scopes: tuple[Scope, ...] = ()
    """Of the outcomes that it shows."""
    asked_by: str | None = None
    """What a spec needs in order to have it."""

    def shows(self, outcome: Outcome) -> bool:
        return outcome.scope in self.scopes and (outcome.reducer == "each") == ("run" in self.keys)


TABLES = {
    "summary": TableKind("A row for each cell, at the last step.", (), (STEP, RUN)),
    "curves": TableKind("A row for each cell and recorded step.", ("step",), (STEP,)),
    "arms": TableKind("A row for each cell and arm.", ("arm",), (ARM,)),
    "comparison": TableKind("Paired differences from the baseline agent.", ("metric",), asked_by="`compare`"),
    "shares": TableKind(
        "A row for each cell, recorded step and arm.", ("step", "arm"), (STEP_AND_ARM,), "`record: {shares: true}`"
    ),
    "runs": TableKind("A row for each cell, run and arm.", ("run", "arm"), (ARM, RUN), "`record: {runs: true}`"),
}
