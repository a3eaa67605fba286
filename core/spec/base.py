"""What all parts of a spec are made of: strict models, and numbers that may be arithmetic."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NoReturn, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler, ValidationError, model_validator
from pydantic_core import CoreSchema, InitErrorDetails, PydanticCustomError, core_schema

from banditgrid.core.errors import Location
from banditgrid.core.names import closest, nearest
from banditgrid.core.spec.documents.slips import colon_remedy
from banditgrid.core.spec.formulas.formula import parse_arithmetic
from banditgrid.core.spec.literals import LARGEST as LARGEST
from banditgrid.core.spec.literals import SMALLEST as SMALLEST
from banditgrid.core.spec.literals import shown as shown

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_MOST_UNKNOWN_KEYS = 10


def refuse(detail: str, *location: str | int) -> NoReturn:
    """Fail validation at a place inside the value being validated."""
    raise _refusal([(location, detail)])


def _refusal(faults: Iterable[tuple[Location, str]]) -> ValidationError:
    errors = [
        InitErrorDetails(type=PydanticCustomError("refused", "{detail}", {"detail": detail}), loc=location, input=None)
        for location, detail in faults
    ]
    return ValidationError.from_exception_data("spec", errors)


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    inlined: ClassVar[str | None] = None
    """A field whose own keys are written in its place."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        if isinstance(data, Mapping) and (unknown := [key for key in data if key not in cls.model_fields]):
            raise _refusal(
                (
                    (_CONTROL.sub("?", str(key)[:200]),),
                    f"unknown key {shown(key)}; {nearest(key, cls.model_fields, what='keys')}",
                )
                for key in unknown[:_MOST_UNKNOWN_KEYS]
            )
        return data


@dataclass(frozen=True, eq=False)
class Checked:
    """Validates a field by one function. Unlike a union, it reports one fault, at the place that the user wrote."""

    check: Callable[[Any], object]
    schema: Callable[[GetJsonSchemaHandler], dict[str, Any]]

    def __get_pydantic_core_schema__(self, source: object, handler: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.check)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return self.schema(handler)


def schema_of(model: type[BaseModel], handler: GetJsonSchemaHandler) -> dict[str, Any]:
    model.model_rebuild()
    return handler(model.__pydantic_core_schema__)


def tagged(key: str, models: Callable[[], Mapping[str, type[Model]]]) -> Checked:
    """One of `models`, named by the value of `key`."""

    def check(data: object) -> object:
        if isinstance(data, tuple(models().values())):
            return data
        if not isinstance(data, Mapping):
            refuse(f"{shown(data)} is not a mapping with the key {key!r}{_slip(data)}")
        if key not in data:
            taken = {name for model in models().values() for name in model.model_fields}
            if typed := closest(key, [name for name in data if isinstance(name, str) and name not in taken]):
                remedy = f"did you mean {key!r}? It takes one of {', '.join(map(repr, models()))}"
                refuse(f"unknown key {shown(typed)}; {remedy}", _CONTROL.sub("?", typed[:200]))
            refuse(f"{key!r} is missing; choose from {', '.join(map(repr, models()))}", key)
        if not isinstance(data[key], str) or data[key] not in models():
            refuse(f"unknown {key} {shown(data[key])}; {nearest(data[key], models(), what='ones')}", key)
        return models()[data[key]].model_validate(data)

    return Checked(check, lambda handler: {"oneOf": [schema_of(model, handler) for model in models().values()]})


def tag_of(model: type[Model], key: str) -> str:
    """The one value that the model's `key: Literal[...]` allows."""
    return str(get_args(model.model_fields[key].annotation)[0])


def check_literal(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        refuse(f"{shown(value)} is not a number")
    if not abs(value) <= LARGEST:
        refuse(f"{shown(value)} is not a number between -1e100 and 1e100")
    return value if isinstance(value, int) and abs(value) <= 2**53 else float(value) + 0.0  # adding 0 turns -0 into 0


def check_number(value: object) -> float | str:
    if not isinstance(value, str):
        return check_literal(value)
    try:
        parse_arithmetic(value)
    except ValueError as error:
        refuse(f"{shown(value)} is not a number, an axis after a $, or arithmetic: {error}")
    return value


def whole(low: int, high: float = math.inf) -> Checked:
    def check(value: object) -> int:
        number = check_literal(value)
        if number != int(number) or not low <= number <= high:
            bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
            refuse(f"{shown(value)} is not a whole number {bounds}")
        return int(number)

    return Checked(
        check, lambda _: {"type": "integer", "minimum": low} | ({"maximum": high} if high < math.inf else {})
    )


def text(longest: int) -> Checked:
    def check(value: object) -> str:
        if not isinstance(value, str):
            refuse(f"{shown(value)} is not text; put it in quotes")
        if not value.strip() or len(value) > longest:
            refuse(f"{shown(value)} is blank or passes the limit of {longest} characters")
        if control := _CONTROL.search(value):
            refuse(f"{shown(value)} holds U+{ord(control[0]):04X}, which is not a printable character")
        return value

    return Checked(check, lambda _: {"type": "string", "minLength": 1, "maxLength": longest})


def or_list(item: Checked) -> Checked:
    """An item, or a list of them."""

    def check(value: object) -> object:
        if not isinstance(value, list | tuple):
            return item.check(value)
        if not value:
            refuse("the list is empty")
        checked = []
        for index, element in enumerate(value):
            try:
                checked.append(item.check(element))
            except ValidationError as error:
                raise _refusal(((index, *fault["loc"]), explained(fault)) for fault in error.errors()) from None
        return checked

    def schema(handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [item.schema(handler), {"type": "array", "items": item.schema(handler), "minItems": 1}]}

    return Checked(check, schema)


def _slip(value: object) -> str:
    """YAML reads a lone `key:value` as text."""
    remedy = colon_remedy(value) if isinstance(value, str) and not value.isidentifier() else None
    return f"; {remedy}" if remedy else ""


def explained(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors as a sentence that names the value."""
    if fault["type"] == "refused":
        return str(fault["msg"])
    if fault["type"] == "missing":
        return f"{fault['loc'][-1]!r} is missing"
    if fault["type"] in ("model_type", "dict_type"):
        return f"{shown(fault['input'])} is not a mapping of keys to values{_slip(fault['input'])}"
    if fault["type"] == "literal_error" and (words := re.findall("'([^']*)'", fault["ctx"]["expected"])):
        return f"{shown(fault['input'])} does not fit; {nearest(fault['input'], words, what='words')}"
    if fault["type"] == "too_long":
        return f"{len(fault['input']):,} items pass the limit of {fault['ctx']['max_length']:,}"
    return f"{shown(fault['input'])} does not fit: {fault['msg'][0].lower()}{fault['msg'][1:]}"


ARITHMETIC = {"type": "string", "description": "An axis after a $, or arithmetic.", "examples": ["$a * (1 + $b)"]}
NUMBER = Checked(check_number, lambda _: {"anyOf": [{"type": "number"}, ARITHMETIC]})


class Word(str):
    """Text in a number's place that is not arithmetic."""


def or_word(word: str) -> Checked:
    """A number, or this word."""

    def check(value: object) -> object:
        if isinstance(value, str) and value != word and value.isalpha() and closest(value, [word]):
            refuse(f"{shown(value)} is not a number; did you mean {word!r}?")
        return Word(word) if value == word else check_number(value)

    return Checked(check, lambda handler: {"anyOf": [*NUMBER.schema(handler)["anyOf"], {"const": word}]})


Constant = Annotated[float, Checked(check_literal, lambda _: {"type": "number"})]
Number = Annotated[float | str, NUMBER]
"""A number, or arithmetic, in which "$name" is the cell's value on that axis."""
Numbers = Annotated[float | str | list[float | str], or_list(NUMBER)]
Many = Annotated[list[T], Field(fail_fast=True)]
"""A list that is checked only up to its first bad item: describing half a million faults would take seconds."""
Count = Annotated[int, whole(1)]
Name = Annotated[str, text(200)]
