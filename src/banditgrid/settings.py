"""How one process is set up. A field that is not passed is read from BANDITGRID_<FIELD>."""

import math
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from banditgrid.core import machine
from banditgrid.core.errors import SettingsError
from banditgrid.core.spec.limits import Limits
from banditgrid.redis_url import RedisAddress


def _positive(value: str | float) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError(f"must be a number above 0, not {value!r}")
    return number


def _whole(value: str | float) -> int:
    if not (number := _positive(value)).is_integer():
        raise ValueError(f"must be a whole number, not {value!r}")
    return int(number)


Positive = Annotated[float, BeforeValidator(_positive)]
Count = Annotated[int, BeforeValidator(_whole)]  # pydantic's own int refuses 1e6
Secret = Annotated[str | None, Field(repr=False)]


class _Variables(BaseSettings):
    """Raises `SettingsError`, which names the variable at fault. Only a number's value is shown."""

    model_config = SettingsConfigDict(frozen=True, validate_default=False)

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            variable = f"{self.model_config['env_prefix']}{fault['loc'][0]}".upper()
            cause = fault["ctx"]["error"] if fault["type"] == "value_error" else f"cannot be used: {fault['msg']}"
            raise SettingsError(f"{variable} {cause}") from None  # pydantic's own error quotes the value

    @model_validator(mode="before")
    @classmethod
    def _leave_blanks_unset(cls, given: dict[str, object]) -> dict[str, object]:
        stripped = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
        return {name: value for name, value in stripped.items() if value != ""}


def _limits() -> Limits:
    return Limits(**_Limits().model_dump())


_LIMIT_FIELDS: dict[str, Any] = {limit.name: (Count, limit.default) for limit in fields(Limits)}
_Limits = create_model("Limits", __base__=_Variables, __cls_kwargs__={"env_prefix": "BANDITGRID_MAX_"}, **_LIMIT_FIELDS)


class Settings(_Variables):
    model_config = SettingsConfigDict(env_prefix="BANDITGRID_")

    home: Annotated[Path, AfterValidator(Path.expanduser)] = Field(default_factory=lambda: user_data_path("banditgrid"))
    database_url: Secret = None
    broker_url: Secret = None
    token: Secret = None
    threads: Count = Field(default_factory=lambda: machine.usable_cores())
    device: Literal["auto", "cpu", "cuda"] = "auto"
    # Embedded, no network can delay a renewal, and a user waits to resume after a kill.
    lease_seconds: Positive = Field(default_factory=lambda earlier: 12.0 if earlier["broker_url"] else 4.0)
    chunk_seconds: Positive = 1.0
    limits: Annotated[InstanceOf[Limits], NoDecode] = Field(default_factory=_limits)

    @field_validator("broker_url")
    @classmethod
    def _check_broker_url(cls, url: str | None) -> str | None:
        if url:
            RedisAddress.parse(url)
        return url

    @property
    def beat_seconds(self) -> float:
        """How often a worker renews its leases, and so how soon it learns of a cancel."""
        return min(1.0, self.lease_seconds / 6)
