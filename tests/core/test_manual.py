"""The manual's tables say what the registers hold."""

import json
import re

import pytest

from banditgrid import examples
from banditgrid.core.spec.family import Family, families
from banditgrid.core.spec.model import Spec
from banditgrid.core.spec.register import policies
from banditgrid.core.toolkit import Contextual, Fading, Guessing, Policy
from tests.core.games import BUILT_IN, CONTEXTUAL
from tests.core.support import EXPLORER, GREEDY, GREEDY_PAIR_MEANS, page, planned, spec


def names_in(text):
    return re.findall(r"`([\w.-]+)`", text)


def table_under(heading):
    """The cells of each row of the first table under a heading of the spec's page."""
    table = re.search(rf"^#+ {heading}\n.*?^\| --- .*?\n(.*?)\n\n", page("spec"), re.MULTILINE | re.DOTALL)[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]


def own_fields(model, *bases):
    """Those that it adds, or makes required."""
    inherited = {(name, field.is_required()) for base in bases for name, field in base.model_fields.items()}
    return [name for name, field in model.model_fields.items() if (name, field.is_required()) not in inherited]


def test_every_key_of_a_spec_is_listed():
    assert sorted(name for row in table_under("Keys") for name in names_in(row[0])) == sorted(Spec.model_fields)


def test_families_are_listed_with_their_parameters():
    listed = {names_in(name)[0]: [*Family.model_fields, *names_in(own)] for name, own, _ in table_under("Arms")}
    assert listed == {name: list(family.model_fields) for name, family in families().items()}


def test_policies_are_listed_with_their_parameters_and_defaults():
    rows, groups = {names_in(row[0])[0]: row for row in table_under("Agents")}, {"guess": Guessing, "fading": Fading}
    assert sorted(rows) == sorted(BUILT_IN)
    for name, (_, own, shared, _) in rows.items():
        policy = policies()[name]
        bases = {word: base for word, base in groups.items() if issubclass(policy, base)}
        assert shared == ", ".join(bases), name
        assert names_in(own) == own_fields(policy, Policy, *bases.values()), name
        defaults = {key: policy.model_fields[key].default for key in names_in(own)}
        stated = {key: json.loads(value) for key, value in re.findall(r"`(\w+)` = ([^,]+)", own)}
        assert stated == pytest.approx({k: v for k, v in defaults.items() if isinstance(v, int | float)}, 1e-5), name
    for word, base in groups.items():
        assert [names_in(row[0])[0] for row in table_under(word.title())] == own_fields(base, Policy)


def test_contextual_policies_are_listed_with_their_defaults():
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|", page("contexts").partition("## Policies")[2], re.MULTILINE)
    assert [name for name, _ in rows] == CONTEXTUAL
    for name, stated in rows:
        policy = policies()[name]
        defaults = [f"`{key}` = {policy.model_fields[key].default}" for key in own_fields(policy, Contextual)]
        assert stated.strip() == ", ".join(defaults)


@pytest.mark.parametrize(
    ("lead", "flag"), [("These need rewards between 0 and 1", "unit_rewards"), ("These policies can be", "solvable")]
)
def test_policies_are_listed_by_what_they_need_and_allow(lead, flag):
    listed = names_in(re.search(rf"^{lead}.*?\n\n", page("spec"), re.MULTILINE | re.DOTALL)[0])
    assert sorted(listed) == sorted(name for name in BUILT_IN if getattr(policies()[name], flag))


def test_every_result_column_is_described():
    manifest, named = (
        planned(spec(None, GREEDY, EXPLORER, compare={"baseline": "greedy"})).manifest,
        names_in(page("results")),
    )
    columns = {column.removesuffix("_se") for table in manifest.tables for column in manifest.columns(table)}
    assert columns | manifest.tables.keys() <= set(named)


def test_every_example_is_described():
    text = page("examples")
    assert set(re.findall(r"^\| `([\w.-]+)`", text, re.MULTILINE)) == {*examples.names(), "optimal"}
    assert " | ".join(map(str, GREEDY_PAIR_MEANS)) in text
