"""Policies with no install, from files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import banditgrid
from banditgrid.core.spec.plugins import supplied
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from tests.client.support import LOYAL, LOYAL_SPEC

pytestmark = pytest.mark.usefixtures("new_process")

EXPLORER = """
from typing import Annotated, Literal

from banditgrid.core.toolkit import PROBABILITY, Number, Policy


class Explorer(Policy):
    policy: Literal["explorer"]
    share: Annotated[Number, PROBABILITY]

    def choose(self, agent):
        return agent.explore(agent.number(self.share), agent.highest(lambda arm: arm.q))
"""


def written(source):
    Path("idea.py").write_text(source)
    return "idea.py"


def loyal(arm):
    return written(LOYAL.replace("ARM", str(arm)))


def first_row(outcome):
    return json.loads(outcome.out)["items"][0]


def test_a_file_runs_and_its_stored_source_never_does(cli, save, new_process):
    assert "unknown policy 'loyal'" in cli("run", save(LOYAL_SPEC), code=2).err
    assert first_row(cli("run", "spec.json", "--policy", loyal(1), "--format", "json"))["reward"] == 20
    new_process()
    assert first_row(cli("results", "last", "--format", "json"))["reward"] == 20
    assert "give its file with --policy" in cli("replay", "last", code=2).err
    assert "has changed" in cli("replay", "last", "--policy", loyal(2), code=2).err
    assert first_row(cli("replay", "last", "--policy", loyal(1), "--format", "json"))["arm"] == 1
    with Service(Settings()) as service:
        assert service.results(service.list().items[0].id).manifest.sources == {"idea": Path("idea.py").read_text()}


def test_a_server_on_the_same_store_leaves_it_to_its_user(cli, save, new_process):
    stored = cli("submit", save(LOYAL_SPEC | {"runs": 10**11}), "--policy", loyal(1))
    assert f"--policy={Path('idea.py').resolve()}" in stored.err
    new_process()
    with Service(Settings()) as service:
        service.serve()
        waiting = service.wait(stored.out.strip(), 0.5)
        assert not waiting.ended and "--policy" in waiting.waiting
        assert "--policy" in cli("resume", "last", code=2).err


def test_a_comparison_is_played_by_the_class_of_its_experiment():
    banditgrid.load_policy(loyal(0))
    with banditgrid.Client() as client:
        first = client.submit(LOYAL_SPEC | {"agents": [{"policy": "loyal"}, {"policy": "loyal", "name": "twin"}]})
        banditgrid.load_policy(loyal(1))
        assert first.against("twin").summary().reward.tolist() == [10, 10]


def test_no_code_goes_to_a_server_or_its_workers(cli, save, cluster, monkeypatch):
    for verb in ("run", "estimate"):
        refused = cli(verb, save(LOYAL_SPEC), "--policy", loyal(1), "--server", cluster.api.url, code=2)
        assert "/agents/0/policy" in refused.err and "no code is sent" in refused.err
    for name in ("BANDITGRID_BROKER_URL", "BANDITGRID_DATABASE_URL"):
        monkeypatch.setenv(name, cluster.env[name])
    assert "no code is sent" in cli("run", "spec.json", code=2).err


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("x = 1", "defines no policy"),
        ("x = 1\n1 / 0", "idea.py:2: ZeroDivisionError"),
        ("def", "SyntaxError"),
        (LOYAL.replace('"loyal"', '"greedy"'), "'greedy' is a built-in policy"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(cli, source, fault):
    assert fault in cli("run", "certain.json", "--policy", written(source), code=2).err


def test_check_policy_passes_a_fair_policy_and_names_the_fault_of_a_biased_one(cli):
    assert "'share' is missing" in cli("check-policy", written(EXPLORER), code=2).err
    assert "FAILED" not in cli("check-policy", "idea.py", "--set", "share=0.2").out
    assert "FAILED  The order of the arms does not matter" in cli("check-policy", loyal(0), code=1).out


CHANGING = """
import functools, types
import numpy as np
from banditgrid.core.toolkit import log

table, options, weights = [{0}], types.SimpleNamespace(arm={1}), np.array([{2}])

class Helper:
    def arm(self):
        return {3}

def closed(arm):
    return lambda depth: arm if depth == 0 else inner(depth - 1)

inner, bound = closed({4}), functools.partial(max, {5})
"""
USES_ALL = "table[0] + options.arm + weights[0] + Helper().arm() + inner(2) + bound(0) + (log is None)"


def fingerprint(*numbers):
    banditgrid.load_policy(written(CHANGING.format(*numbers) + LOYAL.replace("of(ARM, U32)", USES_ALL)))
    return supplied.snapshot_of(supplied.latest["loyal"]).fingerprint


def test_a_fingerprint_follows_all_that_the_class_names_and_is_the_same_in_any_process():
    changed = {fingerprint(*(int(place == one) for place in range(6))) for one in range(6)}
    plain = fingerprint(0, 0, 0, 0, 0, 0)
    assert len(changed | {plain}) == 7
    code = "from banditgrid.core.spec.plugins.supplied import *; load_policy('idea.py')\n"
    code += "print(snapshot_of(latest['loyal']).fingerprint)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == plain


def test_a_snapshot_keeps_what_its_bases_name():
    child = "class Child(Loyal):\n policy: Literal['child']\n def choose(self, agent): return super().choose(agent)"
    fingerprint(1, 2, 3, 4, 5, 6)
    banditgrid.load_policy(written(f"{Path('idea.py').read_text()}\n{child}"))
    policy, module = supplied.snapshot_of(supplied.latest["child"]).policy(policy="child"), sys.modules["<idea>"]
    module.table[0] = module.options.arm = module.weights[0] = 0
    module.inner = module.bound = module.Helper = None
    assert policy.choose(None) == 21
