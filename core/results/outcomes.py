"""The register of what is measured. Accumulators, tables, routes, the client and plots all follow from it."""

from typing import Literal, NamedTuple

Key = Literal["step", "arm"]
Scope = tuple[Key, ...]
"""What a run has one value for."""
RUN: Scope = ()
STEP: Scope = ("step",)
ARM: Scope = ("arm",)

PERCENTILES = (5, 50, 95, 99)


class Outcome(NamedTuple):
    name: str
    title: str
    """Empty for one that is only a mask, and has no column."""
    scope: Scope
    reducer: Literal["moments", "count", "sum", "sketch"] = "moments"
    """A mean with its error; the same for a condition; the mean of whole numbers, with no error; percentiles."""
    is_share: bool = False
    per_step: bool = False
    """A run gives its total so far, and tables show that divided by the step."""
    among: str | None = None
    """The mask of the runs that count: a `count` of the same scope."""
    of: str | None = None
    """Another outcome whose values it reduces in its own way."""

    @property
    def source(self) -> str:
        """The name under which a loop reports its values."""
        return self.of or self.name

    @property
    def columns(self) -> tuple[str, ...]:
        if not self.title:
            return ()
        if self.reducer == "sketch":
            return tuple(f"{self.source}_p{level}" for level in PERCENTILES)
        return (self.name,) if self.reducer == "sum" else (self.name, f"{self.name}_se")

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
    Outcome("size", "Steps until the stop", RUN),
    Outcome("size percentiles", "Steps until the stop", RUN, "sketch", of="size"),
    Outcome("lifted", "", RUN, "count"),
    Outcome("lift_bias", "Bias of the winner's lift", RUN, among="lifted"),
    Outcome("pulls", "Pulls until the stop", ARM),
    Outcome("won", "Won", ARM, "count", is_share=True),
    Outcome("chosen", "Chosen", ARM, "count", is_share=True),
    Outcome("measured", "", ARM, "count"),
    Outcome("bias", "Bias of the mean", ARM, among="measured"),
    Outcome("coverage", "Coverage of the 95% interval", ARM, "count", is_share=True, among="measured"),
]
"""Of runs that end in a decision. A study lists them first, so that its tables lead with them."""

OUTCOMES = {
    outcome.name: outcome
    for outcome in [
        *DECISION,
        Outcome("optimal", "Optimal pulls", STEP, is_share=True),
        Outcome("reward", "Reward", STEP),
        Outcome("average_reward", "Average reward", STEP, per_step=True),
        Outcome("regret", "Regret", STEP),
        Outcome("identified", "Best arm identified", RUN, "count", is_share=True),
        Outcome("final regret", "Regret", RUN, "sketch", of="regret"),
        Outcome("share", "Share of pulls", ARM, "sum", is_share=True, per_step=True),
    ]
}
