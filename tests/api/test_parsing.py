"""Spec files as people save them, and as nobody should."""

import json
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banditgrid.core.errors import SpecError
from banditgrid.core.spec.documents.parse import parse
from banditgrid.core.spec.limits import Limits

DATA = {"name": "Café", "runs": 100000, "grid": {"b": [0.07, 1], "a": [-2]}}
YAML = "name: Café  # a comment\nruns: 1e5\ngrid:\n  b: [0.07, 1]\n  a:\n    - -2\n"
JSON = json.dumps(DATA, indent="\t", ensure_ascii=False)


def read(content, syntax="yaml", **limits):
    return parse(content.encode() if isinstance(content, str) else content, Limits(**limits), syntax=syntax)


def refusal(content, syntax="yaml", **limits):
    with pytest.raises(SpecError) as caught:
        read(content, syntax, **limits)
    (problem,) = caught.value.problems
    return problem


@pytest.mark.parametrize(("text", "syntax"), [(YAML, "yaml"), (JSON, "json"), (JSON, "yaml")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "  \n\n"])
def test_encodings_and_line_endings_change_nothing(text, syntax, encoding, ending):
    data = read(text.replace("\n", ending).encode(encoding), syntax)
    assert data == DATA
    assert list(data["grid"]) == ["b", "a"]


@pytest.mark.parametrize("frame", ["---\n{}", "%YAML 1.2\n---\n{}...\n", "{}---\n", "# title\n\n{}"])
def test_document_markers_change_nothing(frame):
    assert read(frame.format(YAML)) == DATA


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e5", 100000.0),
        ("010", 10),
        ("0o10", 8),
        ("0x10", 16),
        (".5", 0.5),
        ("+1.", 1.0),
        ("no", "no"),
        ("on", "on"),
        ("1:30", "1:30"),
        ("1_000", "1_000"),
        ("2024-01-02", "2024-01-02"),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!float 1.5", 1.5),
        ("True", True),
        ("~", None),
        ("$left", "$left"),
    ],
)
def test_scalars_follow_the_core_schema_of_yaml_1_2(text, value):
    found = read(f"key: {text}")["key"]
    assert (found, type(found)) == (value, type(value))


def test_json_is_yaml_even_with_an_escaped_emoji():
    assert read(r'{"name": "\ud83c\udfb0"}') == {"name": "\U0001f3b0"}


def test_aliases_and_merges_are_filled_in():
    data = read("a: &a {x: 1, y: [2]}\nb: {x: 3, <<: *a}\nc: *a")
    assert data == {"a": {"x": 1, "y": [2]}, "b": {"x": 3, "y": [2]}, "c": {"x": 1, "y": [2]}}


@pytest.mark.parametrize(
    ("content", "syntax", "pointer", "words"),
    [
        ('{"a": [1, NaN]}', "json", "/a/1", "NaN is not a finite number"),
        ('{"a": -Infinity}', "json", "/a", "-Infinity is not a finite number"),
        ('{"a": 1e999}', "json", "/a", "1e999 is outside"),
        ('{"a": 1e-999}', "json", "/a", "1e-999 is outside"),
        ('{"a": 9223372036854775808}', "json", "/a", "2^63"),
        ('{"a": ' + "9" * 10000 + "}", "json", "/a", "2^63"),
        ('{"a/b": {"k": 1, "k": 1}}', "json", "/a~1b/k", "duplicate key 'k'"),
        (r'{"a": "\u0000"}', "json", "/a", "U+0000"),
        (r'{"a": "\ud800"}', "json", "/a", "U+D800"),
        (r'{"a": {"\udc00": NaN}}', "json", "/a", "U+DC00"),
        (b'{"a": "\xed\xa0\x80"}', "json", "", "line 1 is not valid UTF-8"),
        (b'{\n"a": "caf\xe9"}', "json", "", "line 2 is not valid UTF-8"),
        ("a: [.nan]", "yaml", "/a/0", ".nan is not a finite number"),
        ("a: -.inf", "yaml", "/a", "-.inf is not a finite number"),
        ("a: 0x" + "f" * 16, "yaml", "/a", "2^63"),
        ("a: 1\nb: 2\na: 3", "yaml", "/a", "duplicate key 'a'"),
        (r'a: "\0"', "yaml", "/a", "U+0000"),
        (r'a: "\ud800"', "yaml", "", "line 1, column"),
        (b"a: 1\nb: \0", "yaml", "", "line 2 holds U+0000"),
        ("a: ééé\nb: \x1b[32m\n\n".encode("utf-16"), "yaml", "", "line 2 holds U+001B"),
        ('{"' + "k" * 10000 + '": NaN}', "json", "/" + "k" * 200 + "...", "NaN"),
        ("".join(f"%TAG !t{n}! x\n" for n in range(101)) + "--- 1", "yaml", "", "limit of 100"),
        (b"a: 1\nb: caf\xe9\n", "yaml", "", "UTF-8"),
        ("a: !!python/name:os.getcwd ''", "yaml", "", "the tag"),
        ("a: !!python/tuple [1]", "yaml", "", "unknown tag"),
        ("a: &a [*a]", "yaml", "", "*a has no anchor"),
        ("[1]: 2", "yaml", "", "a key must be text"),
        ("a: {<<: 1}", "yaml", "", "<< merges only mappings"),
        ("a: 1\n---\na: 2", "yaml", "", "line 2, column 1: a second document"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_stored_is_refused_at_its_place(content, syntax, pointer, words):
    problem = refusal(content, syntax)
    assert problem.pointer == pointer
    assert words in problem.detail
    assert len(problem.detail.encode()) < 200


@pytest.mark.parametrize(
    ("content", "syntax", "cause"),
    [
        (f"```yaml\n{YAML}```\n", "yaml", "line 1.*Markdown code fence"),
        (f"```json\n{JSON}\n```\n", "json", "line 1.*Markdown code fence"),
        (YAML.replace("name: ", "name:\xa0").replace("  # a comment", ""), "yaml", "no-break space"),
        (YAML.replace("\n  b", "\n\tb"), "yaml", "line 4.*not tabs"),
        ("a: [1, 2\nb: 3\n", "yaml", r"line 1, column 4: this \[ is not closed"),
        ("{\u201ca\u201d: 1}", "json", "curly quotes"),
        ('{\n"a": 1,\n}', "json", "no comma before a closing bracket"),
        ('// mine\n{"a": 1}', "json", "no comments"),
        ('{\n"a": "b,\n"c": 1\n}', "json", "line 2.*a quote is missing"),
        ('{\n"a": {"b": 1\n}\n', "json", "a closing bracket is missing"),
        ("", "json", "empty"),
        (" \n", "json", "empty"),
        ("# only a comment\n", "yaml", "empty"),
    ],
)
def test_a_spoilt_file_gets_its_cause_named(content, syntax, cause):
    assert re.search(cause, refusal(content, syntax).detail)


@pytest.mark.parametrize("syntax", ["json", "yaml"])
def test_nesting_is_limited(syntax):
    assert read("[[[]]]", syntax, nesting=3) == [[[]]]
    assert "BANDITGRID_MAX_NESTING" in refusal("[[[[]]]]", syntax, nesting=3).detail
    assert "BANDITGRID_MAX_NESTING" in refusal("[" * 500_000, syntax).detail


def test_aliases_cannot_multiply_a_document():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 30)]
    assert "BANDITGRID_MAX_ALIASED_NODES" in refusal("\n".join(["l0: &l0 x", *levels])).detail
    assert "BANDITGRID_MAX_ALIASED_NODES" in refusal(f"[&a {'x' * 100_000}{', *a' * 1000}]").detail
    assert "BANDITGRID_MAX_NESTING" in refusal("a: &a [[1]]\nb: [[*a]]", nesting=4).detail


def test_a_refusal_comes_back_whole_from_a_pool_of_processes():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        error = pool.submit(parse, b"a: .nan", Limits(), syntax="yaml").exception()
    assert (str(error), error.problems[0].pointer) == ("/a: .nan is not a finite number", "/a")


def test_size_is_limited():
    assert read("a: 1", body_bytes=4) == {"a": 1}
    assert "BANDITGRID_MAX_BODY_BYTES" in refusal("a: 12", body_bytes=4).detail


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"[]{}:,-&*!|>#?'\"\\\n\t a1.e", "<<", "&a ", "*a", ": ", "\xa0"]), max_size=25))
def test_any_text_gives_data_or_a_spec_error(pieces):
    for syntax in ("json", "yaml"):
        try:
            data = read("".join(pieces), syntax)
        except SpecError as error:
            assert error.problems[0].detail
        else:
            assert json.loads(json.dumps(data, allow_nan=False)) == data
