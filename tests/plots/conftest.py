import json

import pytest

from banditgrid.core.spec.model import validate
from banditgrid.plots.draw import draw
from banditgrid.plots.view import View
from banditgrid.service.service import Service
from banditgrid.settings import Settings


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with Service(Settings(home=tmp_path_factory.mktemp("plots"), threads=1, chunk_seconds=0.05)) as service:
        yield service


@pytest.fixture(scope="package")
def results(service):
    """The results of a spec, which is run only once."""
    ids = {}

    def results(spec):
        if (key := json.dumps(spec)) not in ids:
            experiment = service.wait(service.submit(validate(spec)).id, 120)
            assert experiment.status == "succeeded", experiment.error
            ids[key] = experiment.id
        return service.results(ids[key])

    return results


@pytest.fixture(scope="package")
def plot(results):
    return lambda spec, *kind, **options: draw(results(spec), View(*kind, **options))
