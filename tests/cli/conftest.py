import json
from pathlib import Path
from typing import NamedTuple

import pytest

from banditgrid.cli.main import execute
from tests.client.support import certain


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with `certain.json` and a data folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BANDITGRID_HOME", str(tmp_path / "home"))
    Path("certain.json").write_text(json.dumps(certain()))
    return tmp_path


@pytest.fixture
def save():
    def save(spec):
        Path("spec.json").write_text(json.dumps(spec))
        return "spec.json"

    return save


@pytest.fixture
def cli(capfd):
    """Runs the command in this process, which spares each test its imports, and expects the exit code `code`."""

    def cli(*arguments, code=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ending:
            execute(list(map(str, arguments)))
        outcome = Outcome(ending.value.code, *capfd.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return cli


@pytest.fixture(params=["embedded", "remote"])
def anywhere(request, monkeypatch):
    if request.param == "remote":
        monkeypatch.setenv("BANDITGRID_SERVER", request.getfixturevalue("embedded_api").url)
