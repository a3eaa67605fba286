"""No request gets a 5xx: neither what schemathesis makes of our OpenAPI document, nor an example with odd values."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from banditgrid import examples
from banditgrid.core.spec.documents.parse import parse
from banditgrid.core.spec.limits import Limits
from tests.api.support import SMALL, finished, problem, serving

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"

# Random ids would never get past the 404, so the routes that read are given a real one. Going through every
# corner of the spec's schema takes thousands of calls, so it is done for one of the routes that take a spec.
CONFIGURATION = """
[[operations]]
include-method = "GET"
parameters = {{ "path.id" = "{id}" }}

[[operations]]
include-name = ["POST /v1/experiments", "POST /v1/places"]
phases.coverage.enabled = false
"""


ODD_VALUES = [
    *(0, -1, 1, 2, 0.5, 5e-324, 1e-100, 10**6, 2**53 + 1, 1e100, -1e100, 1e308, True, None, "", "$x", "$left", "log"),
    *([], {}, [[]], [0, 0], [1, "$left"], {"min": 0, "max": 1e100, "count": 2}, dict.fromkeys(map(str, range(99)), 1)),
    *({"family": "gamma", "shape": 1e-100, "scale": [1, 1e100]}, {"family": "discrete", "values": [0, 1]}),
]


def places(value):
    """Each container in `value`, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", examples.names())
def test_an_example_with_an_odd_value_is_estimated_or_refused(http, name):
    """Random specs hardly ever get past the first checks; these reach the later ones."""
    spec, chance = parse(examples.text(name).encode(), Limits(), syntax="yaml"), random.Random(name)
    for container, key in chance.choices(list(places(spec)), k=40):
        usual, container[key] = container[key], chance.choice(ODD_VALUES)
        response = http.post("/v1/estimates", json=spec)
        assert response.json()["seconds"] > 0 if response.is_success else problem(response, 422)["errors"]
        container[key] = usual


def without_repeats(document):
    """The spec's schema repeats its parts under every policy and family. Only the first copy of each stays whole."""
    seen = set()

    def is_repeat(*part):
        found = json.dumps(part) in seen
        seen.add(json.dumps(part))
        return found

    for name in ("Spec", "Bandit", "Change"):
        for schema, keyword in places(document["components"]["schemas"][name]):
            part = schema[keyword]
            if keyword in ("anyOf", "oneOf") and is_repeat(part):
                del part[1:]
            elif keyword == "properties":
                required = schema.get("required", ())
                schema[keyword] = {key: one for key, one in part.items() if key in required or not is_repeat(key, one)}
    return document


@pytest.mark.parametrize("phase", ["coverage", "fuzzing"])
def test_schemathesis_gets_only_documented_answers(tmp_path, phase):
    # With room for no unfinished experiment, no random spec is compiled and played.
    with serving(tmp_path) as http:
        id = finished(http, SMALL | {"compare": {"baseline": "=1+1"}}).rpartition("/")[2]
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(id=id))
    with serving(tmp_path, limits=Limits(unfinished=0)) as http:
        document = http.get("/openapi.json").json()
        (tmp_path / "api.json").write_text(json.dumps(without_repeats(document) if phase == "coverage" else document))
        command = [Path(sys.executable).with_name("schemathesis"), "run", "api.json", f"--url={http.base_url}"]
        options = [f"--checks={CHECKS}", "--seed=1", "--max-examples=15", f"--phases={phase}"]
        run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
