"""What a spec says of the world: its arms, how they change, and when their rewards arrive."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from banditgrid.core.names import nearest
from banditgrid.core.spec.base import (
    Checked,
    Many,
    Model,
    Number,
    Word,
    check_literal,
    check_number,
    refuse,
    shown,
)
from banditgrid.core.spec.context import ANY_CONTEXT, Context
from banditgrid.core.spec.data import Data
from banditgrid.core.spec.domains import COUNT, NON_NEGATIVE, PROBABILITY, WHOLE
from banditgrid.core.spec.family import ANY_FAMILY, Family

Arms = Annotated[Many[Annotated[SerializeAsAny[Family], ANY_FAMILY]], Field(min_length=1)]

_NAME_OR_NUMBER = Checked(
    lambda value: value if isinstance(value, str) else check_literal(value),
    lambda _: {"anyOf": [{"type": "integer", "minimum": 0}, {"type": "string"}]},
)


class Drift(Model):
    """After each step, every Gaussian arm's mean moves by its own N(0, `std`)."""

    std: Annotated[Number, NON_NEGATIVE]


class Change(Model):
    """From step `at` on, these `arms` replace the old ones."""

    at: Annotated[Number, COUNT]
    arms: Arms


class Bandit(Model):
    """The arms, and how they change. `turnover` is the chance, after each step, that one arm is drawn afresh.

    `control` is the name or the number of the arm that others must beat.
    A table, as `data`, stands in place of `arms` and `context`.
    """

    arms: Arms = Field(
        default=[],
        exclude_if=lambda arms: not arms,
        description="Each entry names a `family`. A list in a parameter's place makes several arms.",
    )
    context: Annotated[Context, ANY_CONTEXT] | None = None
    data: Data | None = None
    drift: Drift | None = None
    changes: Many[Change] | None = None
    turnover: Annotated[Number | None, PROBABILITY] = None
    best: Literal["highest", "lowest"] | None = Field(default=None, description="With `lowest`, rewards are losses.")
    control: Annotated[Annotated[float | str, _NAME_OR_NUMBER] | None, WHOLE] = None

    @field_validator("control")
    @classmethod
    def _check_control(cls, control: float | str | None, info: ValidationInfo) -> float | str | None:
        if not isinstance(control, str) or "arms" not in info.data:
            return control
        names = [name for entry in info.data["arms"] for name in entry.names]
        if control in names or (info.data.get("data") and not control.startswith("$")):  # planning knows a table's
            return Word(control)
        try:
            return check_number(control)
        except ValidationError:
            refuse(f"no arm is named {shown(control)}; {nearest(control, names, what='named arms')}")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.arms and not self.data:
            refuse("'arms' is missing", "arms")
        for key in ("arms", "context", "drift", "changes", "turnover"):
            if self.data and getattr(self, key) not in (None, []):
                refuse(f"with 'data' the table is the whole bandit, so it takes no {key!r}", key)
        return self

    @property
    def sign(self) -> int:
        """A mean times this is the better the higher it is."""
        return -1 if self.best == "lowest" else 1


class Feedback(Model):
    """After every `batch` steps, the agent learns the rewards that are at least `delay` steps old.

    With `lag`, a win shows after an exponential time with that mean, and counts as a 0 until then.
    """

    batch: Annotated[Number, COUNT] = 1
    delay: Annotated[Number, WHOLE] = 0
    lag: Annotated[Number | None, NON_NEGATIVE] = None

    @property
    def immediate(self) -> bool:
        return (self.batch, self.delay) == (1, 0)
