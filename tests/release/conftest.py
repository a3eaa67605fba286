import shutil
import sys
from contextlib import contextmanager

import psycopg
import pytest

from banditgrid.core.spec.register import fingerprints, policies
from tests.api.support import serving
from tests.release.golden import FOLDER
from tests.release.stored import PLUG_IN


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def released(request, tmp_path_factory):
    """Each `with released() as http` serves a new copy of what the release stored."""

    @contextmanager
    def serve():
        home, url = tmp_path_factory.mktemp("released"), None
        if request.param == "sqlite":
            shutil.copytree(FOLDER / "home", home, dirs_exist_ok=True)
        else:
            url = request.getfixturevalue("postgres").new_database()
            with psycopg.connect(url) as connection:
                connection.execute((FOLDER / "postgres.sql").read_text(encoding="utf-8"))
        with serving(home, database_url=url) as http:
            yield http

    return serve


@pytest.fixture(scope="module")
def plug_in():
    """The plug-in that played one of the stored experiments is installed."""

    def forget():
        policies.cache_clear()
        fingerprints.cache_clear()
        sys.modules.pop("released_policy", None)

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PLUG_IN)
        forget()
        yield
    forget()
