import pytest

from tests.api.support import SMALL, finished, serving


@pytest.fixture(scope="package")
def http(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("api"), chunk_seconds=0.05) as client:
        yield client


@pytest.fixture(scope="package")
def small(http):
    """The path of SMALL, which has succeeded."""
    return finished(http, SMALL)
