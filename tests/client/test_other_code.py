"""An experiment whose plug-in has been edited or removed can be read, and is never played by the new code."""

import sys

import pytest

import banditgrid
from banditgrid.core.errors import QueryError
from banditgrid.core.spec.register import fingerprints, policies
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from tests.support import studies

PLUG_IN = """
from typing import Literal

from banditgrid.core.toolkit import U32, Policy, of
from favourite import ARM


class Loyal(Policy):
    policy: Literal["loyal"]

    def choose(self, agent):
        return of(ARM, U32)
"""
SPEC = studies.study(grid={"left": [0.3]}, agents=[{"policy": "loyal"}, {"policy": "epsilon_greedy", "epsilon": 0.1}])


@pytest.fixture
def put(install, tmp_path, database_url, monkeypatch):
    """Installs the plug-in and the module that it imports, as a new process would find them."""
    monkeypatch.setenv("BANDITGRID_DATABASE_URL", database_url)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def put(source=PLUG_IN, arm=0):
        (tmp_path / "favourite.py").write_text(f"ARM = {arm}")
        sys.modules.pop("favourite", None)
        install("loyal", source, "Loyal")

    put()
    yield put
    sys.modules.pop("favourite", None)


CHANGES = {
    "edited": ({"source": PLUG_IN.replace("(ARM,", "(1 - ARM,")}, "'loyal' has changed"),
    "its import edited": ({"arm": 1}, "'loyal' has changed"),
    "gone": ({"source": ""}, "'loyal' is not installed"),
}


@pytest.mark.parametrize(("change", "cause"), CHANGES.values(), ids=CHANGES)
def test_it_is_read_but_not_played_until_the_code_is_back(put, change, cause):
    with banditgrid.Client() as client:
        finished, abandoned = client.submit(SPEC).wait().id, client.submit(SPEC | {"runs": 10**12}).id
    put(**change)
    with banditgrid.Client() as client:
        experiment, unfinished = client.get(finished), client.get(abandoned)
        assert experiment.summary("loyal").regret.item() == pytest.approx(200 * (0.5 - 0.3))
        assert experiment.plot("curves").to_dict()
        plays = (lambda: experiment.replay(0, "loyal"), lambda: experiment.compare("loyal"))
        for play in (*plays, unfinished.resume, lambda: unfinished.wait(50)):
            with pytest.raises(QueryError, match=cause):
                play()
        assert len(client.list()) == 2
    with Service(Settings()) as service:
        assert service.results(finished).manifest.sources == {"loyal": PLUG_IN, "favourite": "ARM = 0"}
        service.serve()
        assert cause in service.wait(abandoned, 50).error
    put()
    with banditgrid.Client() as client:
        assert set(client.get(finished).replay(0, "loyal").arm) == {0}
        assert not client.get(abandoned).resume().info().ended


def test_a_fingerprint_is_of_the_code_that_was_imported(put, tmp_path):
    before = fingerprints()["loyal"]
    put()
    policies()
    (tmp_path / "loyal.py").write_text(PLUG_IN + "# edited")
    assert fingerprints()["loyal"] == before
