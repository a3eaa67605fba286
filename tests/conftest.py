"""Fixtures that start real servers. None starts unless a test asks for it."""

import gc
import os
import signal
import sys

import pytest

from banditgrid.core import machine
from banditgrid.core.spec.plugins import supplied
from banditgrid.core.spec.register import fingerprints, policies
from tests.support.cluster import Api, environment, running_cluster
from tests.support.servers import Postgres

# Their files take longest, or mostly wait. Started last, one would leave the other processes idle.
FIRST = ("tests/docs/", "tests/cluster/", "tests/install/", "tests/page/")

# Writing a kernel makes so many objects that the search for garbage would take a quarter of the tests' time.
gc.set_threshold(50_000)
# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(FIRST))
    gc.freeze()  # the imported modules are never garbage


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Keep the tests away from the data and the servers of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - environment().keys():
            patch.delenv(name)
        patch.setenv("BANDITGRID_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("BANDITGRID_CACHE", str(machine.cache()))  # so that a process with another HOME compiles nothing
        yield


@pytest.fixture(scope="session")
def postgres():
    """Shared: `postgres.new_database()` gives a URL. A test that stops a server starts its own, `with Postgres()`."""
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.sqlite"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def cluster():
    """Postgres, Redis, the API and two one-thread workers. Shared, so leave no long experiment running."""
    with running_cluster(workers=2, BANDITGRID_THREADS=1) as running:
        yield running


@pytest.fixture(scope="session")
def embedded_api(tmp_path_factory):
    """`banditgrid serve` on SQLite and threads. Shared likewise."""
    home = tmp_path_factory.mktemp("served")
    api = Api(home / "api.log", environment(BANDITGRID_HOME=home)).start()
    yield api
    api.kill()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves on the path what pip would for a distribution of one module with one entry point."""
    modules = []

    def forget():
        policies.cache_clear()
        fingerprints.cache_clear()
        for module in modules:
            sys.modules.pop(module, None)

    def install(module, source, target):
        (tmp_path / f"{module}.py").write_text(source)
        metadata = tmp_path / f"{module}-1.0.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[banditgrid.policies]\n{module} = {module}:{target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        modules.append(module)
        forget()

    yield install
    forget()


@pytest.fixture
def new_process():
    """Forgets the policies that were supplied: when called, and after the test."""

    def forget():
        for register in (supplied.latest, supplied.loaded_files, supplied._snapshots):
            register.clear()

    yield forget
    forget()
