"""Each command, its streams and its exit codes."""

import csv
import json
import re
from importlib.metadata import version
from pathlib import Path

import jsonschema
import pytest

from banditgrid import examples
from banditgrid.core.spec.documents.parse import parse
from banditgrid.core.spec.limits import Limits
from tests.api.support import serving
from tests.client.support import certain, failing, with_formula
from tests.support.studies import endless, study


def column(outcome, name):
    return [float(row[name]) for row in csv.DictReader(outcome.out.splitlines())]


def test_run_keeps_results_and_notes_apart(cli, anywhere):
    run = cli("run", "certain.json", "--format", "csv")
    assert column(run, "regret") == [10, 0, 0, 0]
    assert "seed 1" in run.err and "Finished in" in run.err
    assert cli("run", "certain.json", "--format", "csv", "--quiet")[1:] == (run.out, "")


def test_an_experiment_from_submit_to_delete(cli, anywhere):
    id = cli("submit", "certain.json", "--key", "once").out.strip()
    assert cli("submit", "certain.json", "--key", "once").out == f"{id}\n"
    picked = ["--agent", "first", "--filter", "left==0", "--format", "csv"]
    assert column(cli("results", id, "--table", "curves", "--filter", "step>8", *picked), "regret") == [9, 10]
    assert column(cli("replay", id, "--steps", 3, *picked), "reward") == [0, 0, 0]
    assert json.loads(cli("status", "last", "--json").out)["id"] == id
    assert "100% (2,560 of 2,560 pulls)" in cli("status", id).out
    assert cli("list", "--limit", 1).out.splitlines()[1].split()[:4] == [id, "succeeded", "100%", "4"]
    assert "had already succeeded" in cli("cancel", id).err

    cli("delete", id, "mistyped", code=3)
    assert json.loads(cli("list", "--json").out)[0]["id"] == id
    cli("delete", id)
    assert cli("results", id, code=3).err == f"error: there is no experiment {id!r}\n"


def test_compare_and_plot(cli, anywhere):
    cli("run", "certain.json")
    assert "name a baseline" in cli("compare", "last", code=2).err
    regret = ["--filter", "metric==regret", "--format", "csv"]
    assert column(cli("compare", "last", "--baseline", "last", *regret), "difference") == [10, 0]
    assert cli("plot", "last", "--kind", "curves", "--metric", "regret", "-o", "regret.PNG").out == ""
    assert Path("regret.PNG").read_bytes().startswith(b"\x89PNG")
    assert ".svg" in cli("plot", "last", "-o", "regret.bmp", code=2).err


def test_a_report_goes_to_a_file_or_a_pipe(cli, anywhere):
    cli("run", "certain.json")
    assert "Wrote" in cli("report", "last", "--agent", "first", "-o", "report.html").err
    page = Path("report.html").read_text()
    assert "<h1>Certain</h1>" in page and "<h3>first</h3>" in page and "<h3>last</h3>" not in page
    assert cli("report", "last", "--agent", "first").out == page
    assert "unknown column 'regret'" in cli("report", "last", "--filter", "regret>1", code=2).err


def test_a_cancelled_experiment_gives_only_partial_results_and_says_so(cli, save, anywhere):
    id = cli("submit", save(endless())).out.strip()
    assert "is cancelled" in cli("cancel", id).err
    assert cli("results", id, code=4).out == ""
    partial = cli("results", id, "--partial", "--format", "json")
    assert json.loads(partial.out) == {"items": [], "next": None, "complete": False}
    assert "Incomplete" in partial.err


def test_resume_reopens_a_cancelled_experiment(cli, save, monkeypatch):
    monkeypatch.setenv("BANDITGRID_CHUNK_SECONDS", "0.02")
    id = cli("submit", save(certain(runs=4 * 10**6))).out.strip()
    assert "is cancelled" in cli("cancel", id).err
    assert column(cli("resume", id, "--format", "csv"), "regret") == [10, 0, 0, 0]


def test_exact_answers_formulas_and_precision(cli, save, anywhere):
    exact = cli("run", save(certain(method="exact", runs=None))).out.splitlines()
    assert (exact[1], exact[4].split()) == ("step 10; exact", ["first", "0", "0", "0", "0", "10"])
    assert column(cli("run", save(with_formula("-mean")), "--format", "csv"), "regret") == [9, 0]
    assert "NaN" in cli("run", save(failing()), code=1).err
    precise = study(runs=10**6, steps=1, precision={"metric": "optimal", "se": 0.01})  # 0.5 / sqrt(2,500)
    assert "runs 4,096" in cli("run", save(precise)).out


def test_estimate_runs_nothing(cli):
    assert json.loads(cli("estimate", "pairs-greedy", "--json").out)["pulls"] == 48_510 * 100_000 * 200
    lines = cli("estimate", "pairs-greedy").out
    assert "48,510" in lines and "`method: exact` can solve it" in lines
    assert cli("list")[1:] == ("", "No experiments\n")
    cli("status", "last", code=3)


@pytest.mark.parametrize("command", ["run", "estimate", "submit"])
def test_one_bad_cell_is_named_before_any_work(cli, save, command):
    refusal = cli(command, save(study(grid={"left": [0.5, 1.5]})), code=2)
    assert refusal.out == "" and all(part in refusal.err for part in ("spec.json:1", "/bandit/arms/0/p", "1.5", "left"))
    assert cli("list").out == ""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--filter", "lfet==1"], "lfet"),
        (["--table", "comparison"], "`compare`"),
        (["--agent", "nobody"], "nobody"),
        (["--format", "xml"], "xml"),
        (["--server", "localhost:8000"], "not a server's address"),
        (["--output", "missing/out.csv"], "no folder"),
        (["--output", "."], "a folder"),
        (["--output", "./spec.json"], "it is the spec"),
    ],
)
def test_a_bad_option_is_refused_at_once_and_leaves_nothing(cli, save, arguments, complaint):
    assert complaint in cli("run", save(endless()), *arguments, code=2).err
    assert cli("list").out == ""


def test_a_full_or_damaged_store_means_try_later(cli, save, folder, monkeypatch):
    monkeypatch.setenv("BANDITGRID_MAX_UNFINISHED", "1")
    cli("submit", save(endless()))
    assert "BANDITGRID_MAX_UNFINISHED" in cli("run", "certain.json", code=5).err
    (folder / "notes.txt").write_text("not a database\n" * 100)
    monkeypatch.setenv("BANDITGRID_DATABASE_URL", f"sqlite:///{folder}/notes.txt")
    assert "unavailable" in cli("list", code=5).err


def test_a_bad_setting_is_named(cli, monkeypatch):
    monkeypatch.setenv("BANDITGRID_THREADS", "many")
    assert "BANDITGRID_THREADS" in cli("run", "certain.json", code=2).err


def test_examples_and_version(cli):
    assert [line.split()[0] for line in cli("examples").out.splitlines()] == examples.names()
    assert cli("examples", "testbed").out == examples.text("testbed")
    assert "testbed" in cli("examples", "tsetbed", code=2).err
    assert cli("--version").out == f"banditgrid {version('banditgrid')}\n"


def test_the_schema_accepts_every_example_and_catches_slips(cli):
    schema = json.loads(cli("schema").out)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for name in examples.names():
        validator.validate(parse(examples.text(name).encode(), Limits(), syntax="yaml"))
    for slip in ({"step": 1}, {"runs": 0}, {"agents": [{"policy": "gredy"}]}, {"agents": [{"policy": "softmax"}]}):
        assert not validator.is_valid(certain(**slip))


@pytest.mark.parametrize("verb", ["cancel", "delete"])
def test_last_does_not_stand_for_an_id_that_is_stopped_or_removed(cli, save, verb):
    id = cli("submit", save(endless())).out.strip()
    assert "not `last`" in cli(verb, id, "last", code=3).err
    assert json.loads(cli("status", id, "--json").out)["status"] not in ("cancelled", "failed")


def test_last_and_prune_keep_to_the_callers_own_experiments(cli, folder, save, monkeypatch):
    def listed(*options):
        return [record["id"] for record in json.loads(cli("list", "--json", *options).out)]

    with serving(folder / "served", token="root") as http:
        monkeypatch.setenv("BANDITGRID_SERVER", str(http.base_url))
        monkeypatch.setenv("BANDITGRID_TOKEN", "root")
        tokens = {name: cli("token", "create", name).out.strip() for name in ("ada", "bob")}
        ids = {}
        for name, token in tokens.items():
            monkeypatch.setenv("BANDITGRID_TOKEN", token)
            cli("status", "last", code=3)
            cli("run", "certain.json")
            (ids[name],) = listed("--mine")
        going = cli("submit", save(endless())).out.strip()
        assert re.search(rf"{ids['ada']} .* kB .* ada ", cli("list").out)
        assert "is not bob's" in cli("delete", ids["ada"], code=1).err

        assert "Deleted 0 experiments" in cli("prune", "--days", 1).err
        assert ids["bob"] in cli("prune", "--days", 0, "--dry-run").out
        assert listed() == [going, ids["bob"], ids["ada"]]
        cli("prune", "--days", 0)
        assert listed() == [going, ids["ada"]]

        monkeypatch.setenv("BANDITGRID_TOKEN", "root")
        cli("prune", "--days", 0, "--everyone")
        cli("token", "revoke", "ada")
        assert (listed(), cli("token", "list").out.splitlines()[1].split()[0]) == ([going], "bob")
