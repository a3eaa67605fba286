"""Wherever a log's figures are shown, so is how far it goes and what their errors leave out."""

import html
import json
import re

import pytest

import banditgrid
from tests.cli.conftest import cli  # noqa: F401

CAVEAT = "leave out the log's own sampling error"

# The arms take turns, and only b pays. In the file's order, an agent that stays on one arm uses two rows a step.
LOG = "shown,paid\n" + "a,0\nb,1\n" * 500


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    (folder / "log.csv").write_text(LOG)
    spec = {
        "runs": 4,
        "steps": 100,
        "bandit": {"data": {"file": "log.csv", "arm": "shown", "reward": "paid", "order": "file"}},
        "agents": [
            {"name": "always a", "policy": "greedy", "ties": "first", "initial": [0, -1]},
            {"name": "always b", "policy": "greedy", "ties": "first", "initial": [-1, 0]},
        ],
        "compare": {"baseline": "always a"},
    }
    (folder / "spec.json").write_text(json.dumps(spec))
    return folder / "spec.json"


@pytest.fixture(scope="module", params=["embedded", "remote"])
def client(request):
    with banditgrid.Client(
        request.getfixturevalue("embedded_api").url if request.param == "remote" else None
    ) as client:
        yield client


@pytest.fixture(scope="module")
def experiment(client, path):
    return client.submit(path).wait()


def test_the_estimate_and_the_result_say_how_far_the_log_goes(client, path, experiment):
    log = client.estimate(path).log
    assert (log.rows, log.rows_used) == (1000, 200)
    assert 400 < log.supported_steps <= 500
    assert experiment.info().log == log
    summary = experiment.summary()
    assert summary["average_reward"].tolist() == [0, 1]
    assert summary.attrs["note"] == log.note
    assert re.match(f"The log's 1,000 rows support {log.supported_steps} steps; .* 200 rows.*{CAVEAT}", log.note)


def test_plots_show_rewards_with_the_caveat(experiment):
    for kind in (None, "comparison"):
        chart = experiment.plot(kind=kind).to_dict()
        assert chart["usermeta"]["metric"] == "average_reward"
        assert CAVEAT in chart["description"]
    for view, reason in [({"kind": "regret"}, "a log does not say"), ({"metric": "optimal"}, "choose from")]:
        with pytest.raises(banditgrid.QueryError, match=reason):
            experiment.plot(**view)


def test_the_report_ranks_by_reward(path):
    page = re.sub(r"<style>.*?</style>|<svg.*?</svg>|<.*?>", "", banditgrid.run(path).report(), flags=re.DOTALL)
    text = " ".join(html.unescape(page).split())
    assert "always b does best, with 1" in text
    assert CAVEAT in text
    assert not re.search(r"\b(regret|nan)\b", text, re.IGNORECASE)


def test_the_command_says_it_too(cli, path):  # noqa: F811
    for command in ("estimate", "run"):
        assert CAVEAT in cli(command, path).out
    assert CAVEAT in cli("results", "last", "--format", "markdown").out
    assert CAVEAT in cli("results", "last", "--format", "csv").err


def test_a_misspelt_arm_is_named_as_what_makes_a_log_short(tmp_path):
    (tmp_path / "log.csv").write_text("shown,paid,chance\n" + "a,0,0.5\nb,1,0.5\n" * 500 + "B,1,0.5\n")
    data = {"file": str(tmp_path / "log.csv"), "arm": "shown", "reward": "paid", "propensity": "chance"}
    with pytest.raises(banditgrid.SpecError, match="1 step, not 100: the arm 'B' has only 1 of its 1,001 rows"):
        banditgrid.estimate({"runs": 4, "steps": 100, "bandit": {"data": data}, "agents": [{"policy": "uniform"}]})
