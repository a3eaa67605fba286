"""From where a parser stumbled to the slip that caused it, with a remedy in plain words."""

import re
from typing import Any

import yaml

# What pasting and editing leave behind
_PASTED = {
    r"^[ \t]*```": "remove the Markdown code fence",
    "\xa0": "replace the no-break space (U+00A0) with a plain one",
    "[\u2018\u2019\u201c\u201d]": "replace the curly quotes with straight ones",
}
_YAML_CAUSES = {**_PASTED, r"^ *\t": "indent with spaces, not tabs"}
_JSON_CAUSES = {
    **_PASTED,
    r"(^|\s)(//|/\*|#)": "JSON has no comments; YAML has",
    r",\s*[]}]": "JSON allows no comma before a closing bracket",
    r'^[^"\n]*+("[^"\n]*+"[^"\n]*+)*+"[^"\n]*+$': "a quote is missing",
}
_KEY = re.compile(r"(?P<key>[^\W\d]\w{0,59})(?P<sign>:(?=\S)| *=| *$| +(?=[^ :]))")
_CLOSERS = {"{": "}", "[": "]"}


def json_remedy(text: str, line: int, at_the_end: bool) -> str | None:
    return _cause_near(text, line, _JSON_CAUSES) or ("a closing bracket is missing" if at_the_end else None)


def colon_remedy(text: str) -> str | None:
    """For text that was meant as a key and its value, such as `steps:100`, `steps 100` or `steps = 100`."""
    if not (found := _KEY.match(text)):
        return None
    slip = {":": "a space after the colon", "=": "a colon in place of the ="}.get(found["sign"].strip(), "a colon")
    return f"put {slip}, as in `{found['key']}: …`"


def yaml_slip(text: str, error: yaml.MarkedYAMLError, last: Any) -> tuple[Any, str]:
    """The mark of the slip and what to do about it. `last` is the last event that was read before `error`."""
    stumble: Any = error.problem_mark
    start: Any = error.context_mark
    problem, context = str(error.problem), str(error.context)
    runs_on = isinstance(last, yaml.ScalarEvent) and last.start_mark.line < last.end_mark.line == stumble.line  # type: ignore[union-attr]
    if cause := _cause_near(text, stumble.line + 1, _YAML_CAUSES):
        return stumble, cause
    if runs_on and last.style in ("'", '"'):
        return last.start_mark, "this quote is not closed; end the text with another"
    if "quoted scalar" in context and "unexpected" in problem:
        return start, "this quote is not closed; end the text with another"
    if "flow" in context and "collection" not in context and (opener := _from(text, start)[:1]) in _CLOSERS:
        if text.count(opener) > text.count(_CLOSERS[opener]):
            return start, f"this {opener} is not closed; add the missing {_CLOSERS[opener]}"
        return stumble, "a comma, a colon or an opening bracket is missing before this, or text needs quotes"
    if "simple key" in context:
        return start, _entry_remedy(_from(text, start)) or "each line needs the form `key: value` or `- item`"
    if "mapping values" in problem:
        if runs_on and not _line(text, last.start_mark)[: last.start_mark.column].strip(" -"):
            return last.start_mark, _entry_remedy(last.value) or "a colon and a space must follow the key"
        if not runs_on:
            remedy = "a second colon needs quotes around the text, or braces around the keys"
            return stumble, _entry_remedy(_entry(text, stumble)) or remedy
    elif _from(text, stumble)[:1] in _CLOSERS.values():
        return stumble, "this bracket closes nothing; remove it, or add the opening one"
    elif "block" not in context and "document start" not in problem:
        return stumble, _entry_remedy(_from(text, start or stumble)) or problem
    elif _line(text, stumble)[: stumble.column].strip():
        remedy = "a value has ended before this; if it is all one text, put all of it in quotes"
        return stumble, _entry_remedy(_entry(text, stumble)) or remedy
    return stumble, _entry_remedy(_from(text, stumble)) or "indent this line and its neighbours alike"


def _entry_remedy(text: str) -> str | None:
    return "put a space after the dash" if re.match(r"-[^\s-]", text) else colon_remedy(text)


def _cause_near(text: str, line: int, causes: dict[str, str]) -> str | None:
    """A parser often stumbles only on the line after the fault."""
    nearby = "\n".join(text.split("\n", line)[max(line - 2, 0) : line])
    return next((remedy for pattern, remedy in causes.items() if re.search(pattern, nearby, re.MULTILINE)), None)


def _line(text: str, mark: Any) -> str:
    return "".join(text.splitlines()[mark.line : mark.line + 1])


def _entry(text: str, mark: Any) -> str:
    return re.sub("^ *(- +)*", "", _line(text, mark))


def _from(text: str, mark: Any) -> str:
    return _line(text, mark)[mark.column :]
