"""What a spec says of trials: when to look, how to share out a stretch, and when to stop."""

from typing import Annotated, Literal, Self

from pydantic import Field, SerializeAsAny, model_validator

from banditgrid.core.spec.base import Count, Many, Model, Number, or_word, refuse, tagged, text, whole
from banditgrid.core.spec.domains import NON_NEGATIVE, POSITIVE, PROBABILITY, REAL, TIMED, Domain

LEVEL = Domain("above 0 and below 1", 0, 1 - 2.0**-53, open=True)
SHARE_KEYS = ("power", "control_share", "floor", "cap")


class Looks(Model):
    """The steps after which the agents learn, decide and set shares, besides the last. `unit` names a stretch."""

    every: Count | None = Field(default=None, description="A look after each so many steps.")
    steps: Many[Count] | None = Field(default=None, description="A look after each of these.")
    points: Count | None = Field(default=None, description="So many looks, evenly spaced.")
    unit: Annotated[str, text(40)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.every, self.steps, self.points].count(None) != 2:
            refuse("looks takes exactly one of 'every', 'steps' and 'points'")
        return self


class Futility(Model):
    """Drop an arm that, with more than this `probability`, beats the control by less than `difference`."""

    difference: Annotated[Number, REAL, TIMED]
    probability: Annotated[Number, PROBABILITY, TIMED]


class Equivalence(Model):
    """Stop when, with more than this `probability`, all active arms lie within `difference`."""

    difference: Annotated[Number, POSITIVE, TIMED]
    probability: Annotated[Number, PROBABILITY, TIMED]


class Stop(Model):
    rule: str

    @property
    def against_control(self) -> bool:
        """A winner need only beat the control, and the control is the choice when there is none."""
        return False


class PosteriorStop(Stop):
    """Thresholds on posterior probabilities. Each is off until it is given."""

    rule: Literal["posterior"]
    against: Literal["all", "control"] = Field(
        default="all", description="Judge the chance that an arm is the best of all, or beats the control."
    )
    superiority: Annotated[Number | None, PROBABILITY, TIMED] = Field(
        default=None, description="The leader wins once its chance is above this."
    )
    inferiority: Annotated[Number | None, PROBABILITY, TIMED] = Field(
        default=None, description="Drops arms whose chance is below this."
    )
    loss: Annotated[Number | None, NON_NEGATIVE, TIMED] = Field(
        default=None, description="The leader wins once its expected loss is below this."
    )
    equivalence: Equivalence | None = None
    futility: Futility | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        own = ("futility",) if self.against_control else ("loss", "equivalence")
        for key in ("loss", "equivalence", "futility"):
            if key not in own and getattr(self, key) is not None:
                refuse(f"{key!r} needs against: {'all' if self.against_control else 'control'}", key)
        if all(getattr(self, key) is None for key in ("superiority", "inferiority", *own)):
            refuse(f"the rule would never stop; give it one of superiority, inferiority, {', '.join(own)}")
        return self

    @property
    def against_control(self) -> bool:
        return self.against == "control"


class ZTestStop(Stop):
    """Tests of each arm against the control, which share the error rate `alpha`."""

    rule: Literal["z_test"]
    alpha: Annotated[Number, LEVEL] = 0.05
    sides: Annotated[int, whole(1, 2)] = Field(
        default=2, description="With 2, an arm that is clearly worse is dropped."
    )
    bounds: Literal["final", "naive", "obrien_fleming", "pocock", "always_valid"] = Field(
        default="final", description="`final` tests once, `naive` peeks, and the others may stop early at no more risk."
    )
    futility: Annotated[Number | None, REAL, TIMED] = Field(
        default=None, description="Drops arms whose z is below this."
    )
    tuning: Annotated[Number | None, POSITIVE] = Field(
        default=None, description="`always_valid` is tightest near so many rewards."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.bounds != "always_valid" and self.tuning is not None:
            refuse("'tuning' needs bounds: always_valid", "tuning")
        if self.bounds == "always_valid" and self.sides == 1:
            refuse("always_valid bounds have two sides", "sides")
        return self

    @property
    def against_control(self) -> bool:
        return True


class GlrStop(Stop):
    """Garivier and Kaufmann's likelihood ratio test, which aims to name a wrong arm in at most `delta` of the runs."""

    rule: Literal["glr"]
    delta: Annotated[Number, LEVEL, TIMED]


_ANY_STOP = tagged("rule", lambda: {"posterior": PosteriorStop, "z_test": ZTestStop, "glr": GlrStop})


class TrialKeys(Model):
    """The keys that every agent takes for trials."""

    power: Annotated[Number | None, NON_NEGATIVE, TIMED] = Field(
        default=None, description="With `looks`, shares are raised to this; 0 evens them."
    )
    control_share: Annotated[float | str | None, or_word("sqrt"), LEVEL] = Field(
        default=None, description="With `looks`, the control's fixed share: a number, or `sqrt`."
    )
    floor: Annotated[Number | None, PROBABILITY] = Field(
        default=None, description="With `looks`, the least share of an arm."
    )
    cap: Annotated[Number | None, PROBABILITY] = Field(
        default=None, description="With `looks`, the largest share of an arm."
    )
    stop: Annotated[SerializeAsAny[Stop], _ANY_STOP] | None = Field(
        default=None, description="A `rule` that drops arms, and ends a run with a winner or none."
    )
