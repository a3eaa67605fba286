"""The calls that exist for the page."""

import pytest

from banditgrid.core.spec.documents.places import places
from banditgrid.core.spec.model import Spec
from tests.plots.support import SURE, TRIANGLES

TEXT = """\
name: "ε 😀"
a/b: {deep: [1, 22, 333]}
agents:
  - policy: greedy
    initial: 5
"""


@pytest.mark.parametrize(
    ("pointer", "marked"),
    [
        ("/name", 'name: "ε 😀"'),
        ("/a~1b/deep/1", "22"),
        ("/agents/0/initial", "initial: 5"),
        ("/agents/0/epsilon", "policy: greedy"),  # a missing key: where its mapping starts
        ("/agents", "agents:"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_pointer_leads_to_its_text(pointer, marked, newline):
    [place] = places(TEXT.replace("\n", newline).encode(), [pointer], nesting=10)
    assert TEXT.splitlines()[place.line][place.start : place.end] == marked


@pytest.mark.parametrize("text", [b"", b"runs: 1", b"\xff\x00", b"[" * 100_000, b"? [a]\n: *nowhere"])
def test_a_pointer_that_is_not_in_the_text_has_no_place(text):
    assert places(text, ["/steps", ""], nesting=10) == [None, None]


def test_the_choices_fit_the_experiment(embedded_api):
    exact, compared = (
        embedded_api.http.get(f"/v1/experiments/{embedded_api.run(spec)}/plots").json() for spec in (TRIANGLES, SURE)
    )
    assert [plot["kind"] for plot in exact["plots"]] == ["curves", "heatmap", "study"]
    assert exact["axes"][2] == {"name": "guess", "values": [0.5, 1], "min": 0.5, "max": 1, "agents": ["greedy"]}
    assert exact["layouts"]["arms"] == {"columns": ["agent", "left", "right", "guess", "arm", "share"], "keys": ["arm"]}
    assert [plot["kind"] for plot in compared["plots"]] == ["curves", "study", "arms", "run", "regret", "comparison"]


def test_the_page_may_run_only_this_server_s_scripts(embedded_api):
    assert "default-src 'self';" in embedded_api.http.get("/").headers["Content-Security-Policy"]
    assert embedded_api.http.get("/static/page.py").status_code == 404


def test_a_browser_fetches_vega_once(embedded_api):
    tag = embedded_api.http.get("/static/vega.js").headers["ETag"]
    assert embedded_api.http.get("/static/vega.js", headers={"If-None-Match": tag}).status_code == 304


def test_the_schema_says_what_every_key_means():
    """In the key's own description, in that of the mapping which it holds, or in that of the one which holds it."""

    def unexplained(node):
        if isinstance(node, dict) and "title" in node:
            for name, key in node.get("properties", {}).items():
                told = key.keys() & {"description", "const"} or f"`{name}`" in node["description"]
                if not (told or "$ref" in str(key)):
                    yield f"{node['title']}.{name}"
        for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from unexplained(inner)

    assert set(unexplained(Spec.model_json_schema())) == set()
