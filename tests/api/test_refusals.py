"""Bad specs, bad parameters and the limits, as problem documents."""

import json
import re
from dataclasses import fields
from pathlib import Path

import pytest

from banditgrid.core.spec.limits import Limits
from tests.api.support import EXPERIMENTS, HOURS, SMALL, finished, problem, running, serving

JSON = {"Content-Type": "application/json"}
SPEC_ROUTES = [EXPERIMENTS, "/v1/estimates"]


def with_member(member):
    return json.dumps({key: value for key, value in SMALL.items() if key != "name"})[:-1].encode() + b", %b}" % member


@pytest.mark.parametrize("route", SPEC_ROUTES)
def test_one_bad_cell_is_refused_with_its_place_and_value(http, route):
    spec = SMALL | {"name": "not to be echoed", "grid": {"left": [0, 1.25], "guess": [1]}}
    response = http.post(route, json=spec)
    (error,) = problem(response, 422)["errors"]
    assert error["pointer"].startswith("/bandit/arms/0/p")
    assert "1.25" in error["detail"] and "left" in error["detail"]
    assert "echoed" not in response.text


def test_an_unknown_key_names_the_nearest(http):
    (error,) = problem(http.post(EXPERIMENTS, json=SMALL | {"recrod": {"every": 1}}), 422)["errors"]
    assert error["pointer"] == "/recrod"
    assert "record" in error["detail"]


@pytest.mark.parametrize("headers", [JSON, {"Content-Type": "application/yaml"}], ids=["json", "yaml"])
@pytest.mark.parametrize(
    "body",
    [
        *(with_member(b'"record": {"every": %b}' % number) for number in (b"NaN", b"-Infinity", b"1e999", b"9" * 5000)),
        *(with_member(b'"name": "%b"' % text) for text in (rb"\u0000", b"\0", rb"\ud800", b"\xff", b"\xed\xa0\x80")),
        with_member(rb'"\ud800": 1'),
        with_member(b'"runs": 40'),
        *(b"", b"null", b"[]", b"1", b'"text"', b"{", b"[" * 100_000),
    ],
    ids=lambda body: repr(body[-24:]),
)
def test_a_body_that_is_no_spec_is_refused(http, headers, body):
    errors = problem(http.post(EXPERIMENTS, content=body, headers=headers), 422)["errors"]
    assert 0 < len(errors[0]["detail"]) < 300


def test_yaml_that_curl_has_joined_into_one_line_gets_the_cause_named(http):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for body in ("runs: 10steps: 5", "# my studyruns: 10"):
        assert "--data-binary" in problem(http.post(EXPERIMENTS, content=body, headers=form), 422)["detail"]


def test_unusual_text_comes_back_unchanged(http):
    name = "<b>\"é\U0001f3b0\\'; --"
    path = finished(http, SMALL | {"name": name, "agents": [SMALL["agents"][0] | {"name": name}]})
    assert http.get(path).json()["name"] == name
    assert http.get(f"{path}/summary", params={"agent": name}).json()["items"][0]["agent"] == name


@pytest.mark.parametrize(
    "query",
    [
        "/e0?wait=-1",
        "/e0?wait=nan",
        "/e0?wait=inf",
        "?limit=0",
        "?limit=1001",
        "?status=done",
        "?cursor=%00",
        "?state=x",
    ],
)
def test_a_bad_parameter_is_named(http, query):
    assert re.search(r"\?(\w+)", query)[1] in problem(http.get(EXPERIMENTS + query), 422)["detail"]


def test_the_routers_own_errors_are_problem_documents(http):
    problem(http.get("/v2"), 404)
    wrong_method = http.put("/v1/estimates")
    problem(wrong_method, 405)
    assert wrong_method.headers["Allow"] == "POST"


@pytest.mark.parametrize("announced", [True, False])
def test_a_body_past_the_limit_is_refused(http, announced):
    def post(size):
        body = json.dumps(SMALL).encode().ljust(size)
        return http.post("/v1/estimates", content=body if announced else iter([body]), headers=JSON)

    assert post(2**20).status_code == 200
    assert "BANDITGRID_MAX_BODY_BYTES" in problem(post(2**20 + 1), 413)["errors"][0]["detail"]


@pytest.mark.parametrize("route", SPEC_ROUTES)
@pytest.mark.parametrize(
    ("limit", "changes"),
    [
        ("CELLS", {"grid": {axis: {"min": 0, "max": 1, "step": 0.00001} for axis in ("left", "guess")}}),
        ("CELLS", {"grid": {"left": {"min": 0, "max": 1, "count": 10**15}, "guess": [1]}}),
        ("ARMS", {"bandit": {"arms": [{"family": "bernoulli", "p": "$left", "count": 10**12}]}}),
        ("STEPS", {"steps": 10**9 + 1}),
        ("ROWS", {"steps": 10**9, "record": {"every": 1}}),
        ("PULLS", {"steps": 10**9, "runs": 10**9}),
        ("AGENTS", {"agents": [SMALL["agents"][0] | {"name": f"agent {n}"} for n in range(1001)]}),
        ("EXACT_STEPS", {"method": "exact", "steps": 401}),
    ],
)
def test_a_spec_past_a_limit_is_refused_by_its_name(http, route, limit, changes):
    assert f"BANDITGRID_MAX_{limit}" in str(problem(http.post(route, json=SMALL | changes), 422)["errors"])


def test_limits_can_be_set(tmp_path):
    with serving(tmp_path, limits=Limits(cells=6, replay_numbers=1, unfinished=1)) as http:
        path = finished(http, SMALL)
        wider = SMALL | {"grid": SMALL["grid"] | {"guess": [0, 0.5, 1]}}
        assert "limit of 6" in problem(http.post(EXPERIMENTS, json=wider), 422)["detail"]
        replay = http.get(f"{path}/runs/0?filter=left==0&filter=guess==1")
        assert "BANDITGRID_MAX_REPLAY_NUMBERS" in problem(replay, 422)["detail"]
        with running(http):
            crowded = http.post(EXPERIMENTS, json=HOURS)
            assert "BANDITGRID_MAX_UNFINISHED" in problem(crowded, 429)["detail"]
            assert int(crowded.headers["Retry-After"]) > 0
        finished(http, SMALL)


def test_the_manual_states_every_limit():
    text = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
    stated = dict(re.findall(r"\| `BANDITGRID_MAX_(\w+)` \| ([\d,]+) \|", text))
    assert stated == {limit.name.upper(): f"{limit.default:,}" for limit in fields(Limits)}
