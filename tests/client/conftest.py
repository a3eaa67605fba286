import pytest

import banditgrid
from tests.client.support import certain


@pytest.fixture(scope="module", params=["embedded", "remote"])
def client(request):
    """Whatever takes this must hold for both kinds."""
    url = request.getfixturevalue("embedded_api").url if request.param == "remote" else None
    with banditgrid.Client(url) as client:
        yield client


@pytest.fixture(scope="module")
def finished(client):
    return client.submit(certain()).wait()
