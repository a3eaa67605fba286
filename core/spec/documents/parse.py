"""The bytes of a JSON or YAML 1.2 document as plain data that is safe to validate, store and echo."""

import json
import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import yaml

from banditgrid.core.errors import Location, SpecError
from banditgrid.core.spec.documents.slips import colon_remedy, json_remedy, yaml_slip
from banditgrid.core.spec.limits import Limits

Syntax = Literal["json", "yaml"]

# The core schema of YAML 1.2. PyYAML's own resolver follows 1.1, where `1e5` is text and `no` is false.
_INTEGER = re.compile(r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+")
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MOST_TAG_DIRECTIVES = 100
_LONGEST_KEY = 200  # in a pointer
_CHARACTERS_PER_NODE = 32  # so that the limit on aliases also bounds the repeats of one long text
_KEY_WITH_VALUE = re.compile(r"\w+ *[:=]? *[{\[\"]")


def parse(content: bytes, limits: Limits, *, syntax: Syntax) -> object:
    """Read one document. A `SpecError` gives the pointer or the line of the first fault."""
    limits.check("body_bytes", len(content), "bytes of spec")
    text = decoded(content)
    try:
        data = _read_json(text, limits)  # YAML 1.2 includes JSON, but libyaml refuses some, such as an escaped emoji
    except json.JSONDecodeError as error:
        if syntax == "json" and text.strip():
            remedy = json_remedy(text, error.lineno, at_the_end=error.pos == len(text))
            place = f"line {error.lineno}, column {error.colno}"
            raise SpecError.at((), f"invalid JSON at {place}: {remedy or error.msg}") from None
        data = _YamlReader(text, limits).read()
    if data is None:
        raise SpecError.at((), "the spec is empty")
    _check(data, (), limits)
    return data


def decoded(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SpecError.at((), f"line {line} is not valid UTF-8 ({error.reason}); save the spec as UTF-8") from None


class _Fault(NamedTuple):
    """Stands in for a bad value until `_check` reaches it and so knows its pointer."""

    detail: str


def _check(value: object, location: Location, limits: Limits) -> None:
    if isinstance(value, list | dict):
        if len(location) >= limits.nesting:
            _check_depth(len(location) + 1, limits, location)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str):
                _check(key, location, limits)
                key = _shortened(key, _LONGEST_KEY)
            if type(item) not in (int, float):
                _check(item, (*location, key), limits)
    elif isinstance(value, _Fault):
        raise SpecError.at(location, value.detail)
    elif isinstance(value, str) and (found := _UNSTORABLE.search(value)):
        raise SpecError.at(location, f"text cannot hold U+{ord(found[0]):04X} (a NUL or half of a surrogate pair)")


def _check_depth(depth: int, limits: Limits, location: Location = ()) -> None:
    limits.check("nesting", depth, "levels of nesting", location)


def _shortened(text: str, longest: int = 40) -> str:
    return text if len(text) <= longest else text[:longest] + "..."


def _integer(text: str) -> int | _Fault:
    if len(text) < 100 and abs(value := int(text, 0 if text[:2] in ("0o", "0x") else 10)) < 2**63:
        return value
    return _Fault(f"{_shortened(text)} is past the limit of 2^63 for whole numbers")


def _decimal(text: str) -> float | _Fault:
    value = float(text)
    if math.isinf(value) or (value == 0 and text.lower().partition("e")[0].strip("+-0.")):
        return _Fault(f"{_shortened(text)} is outside the finite range of a 64-bit number")
    return value


def _not_finite(text: str) -> _Fault:
    return _Fault(f"{text} is not a finite number")


def _mapping(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in pairs:
        mapping[key] = _Fault(f"duplicate key {_shortened(key)!r}") if key in mapping else value
    return mapping


def _read_json(text: str, limits: Limits) -> object:
    try:
        return json.loads(
            text,
            object_pairs_hook=_mapping,
            parse_int=lru_cache(_integer),
            parse_float=_decimal,
            parse_constant=_not_finite,
        )
    except RecursionError:
        _check_depth(limits.nesting + 1, limits)
        raise


def _plain_scalar(text: str) -> object:
    if _INTEGER.fullmatch(text):
        return _integer(text)
    if _DECIMAL.fullmatch(text):
        return _decimal(text)
    return _not_finite(text) if _NOT_FINITE.fullmatch(text) else _WORDS.get(text, text)


def _invalid_yaml(mark: Any, reason: str) -> SpecError:
    return SpecError.at((), f"invalid YAML at line {mark.line + 1}, column {mark.column + 1}: {reason}")


def _check_key(key: Any, value: object) -> None:
    """YAML reads `{batch:10}` as a key without a value, and `record {every: 5}` as the key `record {every`."""
    if (value is None or _KEY_WITH_VALUE.match(key.value)) and (remedy := colon_remedy(key.value)):
        raise _invalid_yaml(key.start_mark, remedy)


class _YamlReader:
    """Builds data from libyaml's events, so that the limits hold while the document is still being read."""

    def __init__(self, text: str, limits: Limits) -> None:
        self._text = text
        self._limits = limits
        self._next_event: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        self._plain_scalar = lru_cache(4096)(_plain_scalar)
        self._anchors: dict[str, tuple[object, int]] = {}  # the value, and how many nodes it expands to
        self._last: Any = None
        self._nodes = 0
        self._aliased_nodes = 0

    def read(self) -> object:
        if self._text.count("%TAG") > _MOST_TAG_DIRECTIVES:  # libyaml compares each with all that came before it
            raise SpecError.at((), f"the %TAG directives pass the limit of {_MOST_TAG_DIRECTIVES}")
        try:
            return self._only_document()
        except yaml.MarkedYAMLError as error:
            if "nesting depth" in str(error.problem):  # libyaml reads ahead, and so meets its own limit before ours
                _check_depth(self._limits.nesting + 1, self._limits)
            raise _invalid_yaml(*yaml_slip(self._text, error, self._last)) from None
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            raise SpecError.at((), f"line {line} holds U+{error.character:04X}, which YAML does not allow") from None

    def _only_document(self) -> object:
        document = None
        while type(event := self._next_event()) is not yaml.StreamEndEvent:
            if type(event) is yaml.DocumentStartEvent and (value := self._node(self._next_event(), 0)) is not None:
                if document is not None:
                    raise _invalid_yaml(event.start_mark, "a second document starts here, but a file holds one spec")
                document = value
        return document

    def _node(self, event: Any, depth: int) -> object:
        kind, nodes_before, self._last = type(event), self._nodes, event
        if kind is yaml.AliasEvent:
            return self._alias(event)
        if kind is yaml.ScalarEvent:
            self._nodes += 1 + len(event.value) // _CHARACTERS_PER_NODE
            value = self._plain_scalar(event.value) if event.implicit[0] and not event.tag else self._scalar(event)
        else:
            self._nodes += 1
            _check_depth(depth + 1, self._limits)
            if event.tag not in (None, "!", _TAG + "seq", _TAG + "map"):
                raise _invalid_yaml(event.start_mark, f"unknown tag {_shortened(event.tag)!r}")
            value = self._sequence(depth + 1) if kind is yaml.SequenceStartEvent else self._mapping(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._nodes - nodes_before
        return value

    def _alias(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            raise _invalid_yaml(event.start_mark, f"the alias *{_shortened(event.anchor)} has no anchor before it")
        value, nodes = self._anchors[event.anchor]
        self._nodes += nodes
        self._aliased_nodes += nodes
        self._limits.check("aliased_nodes", self._aliased_nodes, "values repeated through YAML aliases")
        return value

    def _scalar(self, event: Any) -> object:
        """A scalar that is quoted or has a tag."""
        if event.tag in (None, "!", _TAG + "str"):
            return event.value
        value = _plain_scalar(event.value)
        if type(value) not in _TAGGED_TYPES.get(event.tag.removeprefix(_TAG), ()):
            raise _invalid_yaml(
                event.start_mark, f"the tag {_shortened(event.tag)!r} does not fit {_shortened(event.value)!r}"
            )
        return value

    def _sequence(self, depth: int) -> list[object]:
        items = []
        while type(event := self._next_event()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, depth))
        return items

    def _mapping(self, start: Any, depth: int) -> dict[str, object]:
        pairs: list[tuple[str, object]] = []
        merged: dict[str, object] = {}
        while type(event := self._next_event()) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                if start.flow_style and self._text.count("{") > self._text.count("}"):
                    raise yaml.MarkedYAMLError("in a flow mapping", start.start_mark, None, event.start_mark)
                raise _invalid_yaml(event.start_mark, "a key must be text")
            self._node(event, depth)
            value = self._node(self._next_event(), depth)
            if not event.style and not event.value.isidentifier():
                _check_key(event, value)
            if event.value != "<<":
                pairs.append((event.value, value))
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise _invalid_yaml(event.start_mark, "<< merges only mappings")
                merged.update({key: item for key, item in source.items() if key not in merged})
        return merged | _mapping(pairs)
