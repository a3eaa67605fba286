import pytest

import banditgrid
from tests.cli.conftest import cli, folder, save  # noqa: F401


@pytest.fixture(params=["sqlite", "postgres", "server"])
def client(request, monkeypatch):
    """On each database, and through the API."""
    if request.param == "postgres":
        monkeypatch.setenv("BANDITGRID_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    with banditgrid.Client(request.getfixturevalue("embedded_api").url if request.param == "server" else None) as one:
        yield one


@pytest.fixture
def local():
    with banditgrid.Client() as one:
        yield one
