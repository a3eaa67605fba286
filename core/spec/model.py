"""The spec of an experiment. What needs the grid's values to be judged is left to `Plan`."""

import secrets
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    SerializeAsAny,
    ValidationError,
    model_validator,
)

from banditgrid.core.errors import Problem, SpecError
from banditgrid.core.names import nearest
from banditgrid.core.spec.agent import AgentSpec
from banditgrid.core.spec.axes import Axis
from banditgrid.core.spec.bandit import Bandit, Feedback
from banditgrid.core.spec.base import (
    ARITHMETIC,
    NUMBER,
    Checked,
    Count,
    Many,
    Model,
    Name,
    explained,
    refuse,
    shown,
    text,
    whole,
)
from banditgrid.core.spec.domains import COUNT
from banditgrid.core.spec.measuring import Compare, Precision, Record
from banditgrid.core.spec.register import ANY_POLICY
from banditgrid.core.spec.trial import SHARE_KEYS, Looks
from banditgrid.core.version import ENGINE_VERSION

MOST_PROBLEMS = 20
MOST_AXES = 32
MOST_CONDITIONS = 100

_COUNT_OR_ARITHMETIC = Checked(
    lambda value: (NUMBER if isinstance(value, str) else whole(1)).check(value),
    lambda handler: {"anyOf": [whole(1).schema(handler), ARITHMETIC]},
)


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
