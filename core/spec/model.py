"""The spec of an experiment. What needs the grid's values to be judged is left to `Plan`."""

import secrets
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from banditgrid.core.errors import Problem, SpecError
from banditgrid.core.names import nearest
from banditgrid.core.spec.agent import ANY_POLICY, AgentSpec
from banditgrid.core.spec.axes import Axis
from banditgrid.core.spec.base import (
    ARITHMETIC,
    NUMBER,
    Checked,
    Constant,
    Count,
    Many,
    Model,
    Name,
    Number,
    Word,
    check_literal,
    check_number,
    explained,
    refuse,
    shown,
    text,
    whole,
)
from banditgrid.core.spec.context import ANY_CONTEXT, Context
from banditgrid.core.spec.data import Data
from banditgrid.core.spec.domains import COUNT, NON_NEGATIVE, PROBABILITY, WHOLE
from banditgrid.core.spec.family import ANY_FAMILY, Family
from banditgrid.core.spec.trial import SHARE_KEYS, Looks
from banditgrid.core.version import ENGINE_VERSION

MOST_PROBLEMS = 20
MOST_AXES = 32
MOST_CONDITIONS = 100

Arms = Annotated[Many[Annotated[SerializeAsAny[Family], ANY_FAMILY]], Field(min_length=1)]
_COUNT_OR_ARITHMETIC = Checked(
    lambda value: (NUMBER if isinstance(value, str) else whole(1)).check(value),
    lambda handler: {"anyOf": [whole(1).schema(handler), ARITHMETIC]},
)
_NAME_OR_NUMBER = Checked(
    lambda value: value if isinstance(value, str) else check_literal(value),
    lambda _: {"anyOf": [{"type": "integer", "minimum": 0}, {"type": "string"}]},
)


def _true_or_false(value: object) -> object:
    if not isinstance(value, bool | None):
        refuse(f"{shown(value)} is not true or false")
    return value


Flag = Annotated[bool | None, BeforeValidator(_true_or_false)]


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


class Spec(Model):
    """Agents that play a bandit, `runs` times for `steps` pulls, in every cell of a grid."""

    name: Name | None = Field(default=None, description="A label.")
    seed: Annotated[int, whole(0, 2**53 - 1)] | None = Field(
        default=None, description="The same seed gives the same results. By default one is drawn."
    )
    engine_version: Annotated[int, whole(1, ENGINE_VERSION)] | None = Field(
        default=None, description="An earlier version, to get the results that it gave."
    )
    runs: Count | None = Field(default=None, description="Independent games in each cell.")
    steps: Annotated[int | str, _COUNT_OR_ARITHMETIC, COUNT] = Field(description="Pulls in each game.")
    method: Literal["simulate", "exact"] = Field(
        default="simulate", description="`exact` has no sampling error, but suits only some specs."
    )
    grid: Annotated[dict[str, Axis], Field(max_length=MOST_AXES, fail_fast=True)] = Field(
        default={}, description="Named lists or ranges of numbers to try. Write `$name` where one belongs."
    )
    zip: Annotated[list[Annotated[list[Name], Field(max_length=MOST_AXES)]], Field(max_length=MOST_AXES)] = Field(
        default=[], description="Groups of axes that advance together and are not crossed."
    )
    where: Annotated[list[Annotated[str, text(500)]], Field(max_length=MOST_CONDITIONS)] = Field(
        default=[], description="Comparisons such as `left < right` that a cell must pass."
    )
    looks: Looks | None = None
    bandit: Bandit = Field(description="The arms to choose from.")
    feedback: Feedback = Field(
        default_factory=Feedback, description="When rewards reach the agent; by default at once."
    )
    agents: Annotated[Many[Annotated[SerializeAsAny[AgentSpec], ANY_POLICY]], Field(min_length=1)] = Field(
        description="The players. Each names a `policy`."
    )
    record: Record | None = None
    compare: Compare | None = None
    precision: Precision | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.runs is None and self.method == "simulate":
            refuse("'runs' is missing", "runs")
        names: set[str] = set()
        for index, agent in enumerate(self.agents):
            if agent.name in names:
                refuse(f"two agents are named {shown(agent.name)}; give each its own 'name'", "agents", index, "name")
            names.add(agent.name)
        if self.compare and (baseline := self.compare.baseline) not in names:
            remedy = nearest(baseline, sorted(names), what="agents")
            refuse(f"no agent is named {shown(baseline)}; {remedy}", "compare", "baseline")
        if self.compare and not self.compare.at and len(names) == 1:
            refuse(f"there is no other agent to compare with {shown(self.compare.baseline)}", "compare", "baseline")
        return self

    @model_validator(mode="after")
    def _check_what_needs_looks(self) -> Self:
        if self.looks:
            if self.recording.average is False:
                refuse("with 'looks', `optimal` and `reward` are always means over a stretch", "record", "average")
            return self
        if self.feedback.lag is not None:
            refuse("'lag' needs 'looks'; without them, use 'delay'", "feedback", "lag")
        for index, agent in enumerate(self.agents):
            for key in SHARE_KEYS:
                if agent.common(key) is not None:
                    refuse(f"{key!r} needs 'looks', at which shares are set", "agents", index, key)
            if (stop := agent.common("stop")) and stop.rule != "glr":
                refuse(f"the rule {stop.rule} needs 'looks'", "agents", index, "stop", "rule")
        return self

    @property
    def engine(self) -> int:
        """The version that plays it."""
        return self.engine_version or ENGINE_VERSION

    @property
    def recording(self) -> Record:
        return self.record or Record()

    @property
    def decides(self) -> bool:
        """Its runs end in a decision."""
        return self.looks is not None or any(agent.stops for agent in self.agents)

    def seeded(self) -> Self:
        """With a seed drawn for it, if it has none."""
        return self if self.seed is not None else self.model_copy(update={"seed": secrets.randbelow(2**53)})

    def to_data(self) -> dict[str, Any]:
        """As plain JSON values, with the defaults filled in."""
        return self.model_dump(mode="json", exclude_none=True)


def validate(data: object) -> Spec:
    try:
        return Spec.model_validate(data)
    except ValidationError as error:
        faults = error.errors(include_url=False)[:MOST_PROBLEMS]
        raise SpecError(Problem.at(fault["loc"], explained(fault)) for fault in faults) from None
