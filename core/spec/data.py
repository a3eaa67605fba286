"""A bandit that is a table: labelled rows, or a log of what was shown and what it paid."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from banditgrid.core.spec.base import Many, Model, Name, refuse, text


class Data(Model):
    """With `label`, an arm for each label. With `arm` and `reward`, a log to replay.

    The command and the client upload `file`, and put the dataset's `id` in its place.
    """

    file: Annotated[str, text(4096)] | None = None
    id: Name | None = None
    label: Name | None = None
    arm: Name | None = None
    reward: Name | None = None
    propensity: Name | None = Field(default=None, description="The column of each logged arm's chance to be shown.")
    features: Many[Name] | None = Field(default=None, description="The columns of the context; by default all others.")
    scale: Literal["standard", "none"] = Field(
        default="standard", description="`standard` turns features into z-scores."
    )
    order: Literal["resample", "shuffle", "file"] | None = Field(
        default=None, description="How rows are drawn: by default labels are resampled, and a log is shuffled."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.file is None) == (self.id is None):
            refuse("data takes either a 'file', or the 'id' of a dataset that was uploaded")
        if self.label is None and self.arm is None:
            refuse("data takes the column 'label' for labelled rows, or 'arm' and 'reward' for a log")
        for key in ("arm", "reward", "propensity"):
            if self.label is not None and getattr(self, key) is not None:
                refuse(f"{key!r} is for a log, and 'label' for labelled rows; give one or the other", key)
        if self.is_log and self.reward is None:
            refuse("a log needs 'reward', the column of what the arm paid", "reward")
        return self

    @property
    def is_log(self) -> bool:
        return self.label is None

    @property
    def row_order(self) -> str:
        return self.order or ("shuffle" if self.is_log else "resample")
