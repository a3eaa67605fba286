"""The service's answers, as the API sends them and the client reads them."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from banditgrid.core.errors import QueryError

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


class Progress(BaseModel):
    fraction: float = Field(description="From 0 to 1, by the modelled time of the work. Pulls can differ in cost.")
    pulls_done: int
    pulls_total: int = Field(description="An upper bound under `precision`.")


class State(BaseModel):
    """The part of an experiment that changes."""

    id: str
    status: Status
    progress: Progress
    seconds_played: float = Field(description="Without the time that it was queued, cancelled or had no worker.")
    seconds_left: float | None = Field(description="At its recent pace, once it has one. At most, under `precision`.")
    waiting: str | None = Field(description="Why no worker is playing this experiment, if none is.")
    error: str | None = Field(description="Why it failed.")

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED


class Origin(BaseModel):
    """Of an experiment that does not simply play all its cells."""

    kind: Literal["reuse", "import", "sample"] = Field(description="A sample plays some cells again, to verify them.")
    experiment: str = Field(description="The source's id. For an import, the one that it had where it was exported.")
    cells: int = Field(description="How many were reused, imported or sampled.")
    imported: bool = Field(default=False, description="Some of its rows came from an archive, at first or second hand.")
    kept_steps: bool = Field(default=False, description="It records the source's steps, in place of the default ones.")
    obstacles: list[str] = Field(default=[], description="Why no more cells of the source could be reused.")

    def __str__(self) -> str:
        cells = f"{self.cells:,} cell{'s' * (self.cells != 1)}"
        return {
            "reuse": f"{cells} reused from {self.experiment}" + ", out of an archive" * self.imported,
            "import": f"an archive of {self.experiment}; not played here",
            "sample": f"{cells} of {self.experiment}, played again",
        }[self.kind]


class Verification(BaseModel):
    """True if every bit agrees."""

    cells: int = Field(description="Played again.")
    values: int = Field(description="Compared, in all tables.")
    differing_cells: int
    examples: list[str] = Field(description="The first few differences.")

    def __bool__(self) -> bool:
        return not self.differing_cells


class LogUse(BaseModel):
    """How far a replayed log goes."""

    rows: int
    supported_steps: int = Field(description="Those that a run can play without using a row twice.")
    rows_used: int = Field(description="About how many a run of the longest game goes through.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def note(self) -> str:
        """To be shown beside the results."""
        again = ", so rows come up again" if self.rows_used > self.rows else ""
        return (
            f"The log's {self.rows:,} rows support {self.supported_steps:,} steps; a run uses about "
            f"{self.rows_used:,} rows{again}. All runs share this one log, so standard errors and intervals leave out "
            "the log's own sampling error."
        )


class ExperimentInfo(State):
    name: str | None
    owner: str | None = Field(description="The name of the token that submitted it; null for the administrator.")
    stored_bytes: int | None = Field(description="Of its spec and its results, once it has ended.")
    cells: int
    engine_version: int
    needs: dict[str, str] = Field(description="Each of its policies, with a hash of that policy's source.")
    other_code: str | None = Field(description="Why this service could not play its games again, if it could not.")
    origin: Origin | None = None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    log: LogUse | None = Field(default=None, description="If the bandit is a replayed log.")
    spec: dict[str, Any] = Field(description="With its defaults and its seed filled in.")


class ExperimentList(BaseModel):
    items: list[ExperimentInfo]
    next: str | None = Field(description="The `cursor` of the next page.")


class Estimate(BaseModel):
    cells: int
    pulls: int
    result_bytes: int
    seconds: float = Field(description="With the live workers to itself, or on one core if there are none.")
    exact_possible: bool = Field(description="Whether `method: exact` can solve this spec.")
    exact_obstacle: str | None = Field(description="Why it cannot.")
    log: LogUse | None = Field(default=None, description="If the bandit is a replayed log.")


class Worker(BaseModel):
    name: str
    threads: int
    device: str = Field(description="`cpu`, or the name of its GPU.")
    pulls_per_second: float | None = Field(description="Over its latest chunks.")
    speed: float = Field(description="Of each of its threads, as a multiple of the core that estimates assume.")
    power: float = Field(description="Of its device as a whole, in such cores.")
    chunks_done: int
    engine_version: int
    policies: dict[str, str] = Field(description="Each policy that it has, with a hash of that policy's source.")
    started_at: datetime
    seen_at: datetime


class DatasetInfo(BaseModel):
    id: str = Field(description="The SHA-256 of the file.")
    name: str | None
    owner: str | None = Field(description="The name of the token that first uploaded it; null for the administrator.")
    rows: int
    columns: list[str]
    types: list[Literal["number", "text", "other"]] = Field(description="Of each column.")
    stored_bytes: int
    created_at: datetime


class DatasetList(BaseModel):
    items: Sequence[DatasetInfo]


class Token(BaseModel):
    name: str
    read_only: bool
    created_at: datetime


def token_name(name: str) -> str:
    if not re.fullmatch("[a-z0-9][a-z0-9._@-]{0,63}", name):
        raise QueryError(
            f"{name[:80]!r} is not a name: use up to 64 of a-z, 0-9 and . _ @ -, with a letter or digit first"
        )
    return name


class Counts(BaseModel):
    """Counts for monitoring."""

    experiments: dict[str, int] = Field(description="By status.")
    chunks: dict[str, int] = Field(description="Those of unfinished experiments that are not done, by state.")
    workers: Sequence[Worker]
