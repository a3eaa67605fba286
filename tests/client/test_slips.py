"""A slip of the hand in a spec is reported at its own line, with a remedy."""

import re

import pytest

from banditgrid import examples
from banditgrid.client.specs import opened
from banditgrid.core.errors import SpecError
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate

SPEC = """\
name: "Two coins"
runs: 10
steps: 10000
grid:
  left: [0.1, 0.2]
bandit:
  arms: [
    {family: bernoulli, p: $left},
    {family: bernoulli, p: 0.5}
  ]
agents:
  - {name: 'bold', policy: ucb, c: 2}
  - policy: greedy
    ties: first
  - policy: thompson
record: {every: 5}
"""


def complaint(text):
    """The line that is blamed, and what is said."""
    with pytest.raises(SpecError) as refusal, opened(text, Limits()) as data:
        validate(data)
    said = str(refusal.value).partition("\n")[0]
    return int(re.search(r"(?:<spec>:|line )(\d+)", said)[1]), said


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("right", "wrong", "line", "remedy"),
    [
        ("steps: 10000", "steps:10000", 3, "put a space after the colon, as in `steps: "),
        ("steps: 10000", "steps = 10000", 3, "put a colon in place of the ="),
        ("steps: 10000", "steps 10000", 3, "put a colon"),
        ('name: "', 'name:"', 1, "space after the colon"),
        ("left: [", "left:[", 5, "space after the colon"),
        ("policy: greedy", "policy:greedy", 13, "space after the colon"),
        ("policy: thompson", "policy:thompson", 15, "space after the colon"),
        ("c: 2", "c:2", 12, "space after the colon"),
        ("record: {", "record {", 16, "put a colon"),
        ("agents:", "agents", 11, "put a colon"),
        ("c: 2}", "c: 2", 12, "add the missing }"),
        ("$left}", "$left", 8, "add the missing }"),
        ("every: 5}", "every: 5", 16, "add the missing }"),
        ("0.2]", "0.2", 5, "add the missing ]"),
        ("0.2]", "0.2]]", 5, "closes nothing"),
        ('coins"', "coins", 1, "quote is not closed"),
        ("bold'", "bold", 12, "quote is not closed"),
        ("ucb, c", "ucb c", 12, "a comma"),
        ("- {name", "-{name", 12, "space after the dash"),
        ("    ties", "   ties", 14, "indent"),
        ("    ties", "     ties", 14, "indent"),
        ('"Two coins"', "Coins: two", 1, "needs quotes"),
        ("ties: first", "ties: frist", 14, "did you mean 'first'"),
    ],
)
def test_a_slip_gets_its_line_and_a_remedy(right, wrong, line, remedy, ending):
    blamed, said = complaint(SPEC.replace(right, wrong).replace("\n", ending))
    assert (blamed, remedy in said) == (line, True), said


@pytest.mark.parametrize("name", ["testbed", "formula", "figure-2.6"])
def test_any_one_missing_space_or_closing_mark_in_an_example_is_found(name):
    text = re.sub("#.*", "", examples.text(name))
    slips = [found.end() for found in re.finditer(r'(?<=[a-z]:) (?=[^ \n]*[],}\n])|[]}]|"(?=[],}\n])', text)]
    assert len(slips) > 10
    for end in slips:
        blamed, said = complaint(text[: end - 1] + text[end:])
        assert blamed == text.count("\n", 0, end) + 1, said


def test_a_slip_in_an_examples_name_gets_a_suggestion():
    with pytest.raises(SpecError, match="did you mean 'testbed'"), opened("testbde", Limits()):
        pass
