"""Schemathesis on our own OpenAPI document: no request gets a 5xx, and every answer is as documented."""

import subprocess
import sys
from pathlib import Path

import pytest

from banditgrid.core.limits import Limits
from tests.api.support import SMALL, finished, serving

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"

# Random ids would never get past the 404, so the routes that read are given a real one.
CONFIGURATION = """
[[operations]]
include-method = "GET"
parameters = {{ "path.id" = "{id}" }}
"""


@pytest.mark.parametrize("seed", [1])
def test_no_request_is_a_server_error(tmp_path, seed):
    # With room for no unfinished experiment, no random spec is compiled and played.
    with serving(tmp_path) as http:
        id = finished(http, SMALL | {"compare": {"baseline": "=1+1"}}).rpartition("/")[2]
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(id=id))
    with serving(tmp_path, limits=Limits(unfinished=0)) as http:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{http.base_url}/openapi.json"]
        options = [f"--checks={CHECKS}", f"--seed={seed}", "--max-examples=15", "--phases=coverage,fuzzing"]
        run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
