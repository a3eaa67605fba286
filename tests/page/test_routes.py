"""The calls that exist for the page."""

import pytest

from banditgrid.core.spec.places import places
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
    assert [plot["kind"] for plot in compared["plots"]] == ["curves", "study", "arms", "regret", "comparison"]


def test_the_page_may_run_only_this_server_s_scripts(embedded_api):
    assert "default-src 'self';" in embedded_api.http.get("/").headers["Content-Security-Policy"]
    assert embedded_api.http.get("/static/page.py").status_code == 404


def test_a_browser_fetches_vega_once(embedded_api):
    tag = embedded_api.http.get("/static/vega.js").headers["ETag"]
    assert embedded_api.http.get("/static/vega.js", headers={"If-None-Match": tag}).status_code == 304
