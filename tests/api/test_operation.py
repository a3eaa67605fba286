"""Health, metrics, the documentation, and the server's own life."""

import re
import signal

import httpx2
import pytest
from jsonschema_rs import validator_for
from prometheus_client.parser import text_string_to_metric_families

from banditgrid import examples
from banditgrid.service.service import Service
from tests.api.support import EXPERIMENTS, HOURS, SMALL, events, finished, problem, serving
from tests.support.cluster import Api, environment
from tests.support.processes import until
from tests.support.servers import PASSWORD, Postgres


def metric(http, name, **labels):
    families = text_string_to_metric_families(http.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples if sample.name == f"banditgrid_{name}"]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_metrics_and_workers_follow_the_work(tmp_path):
    with serving(tmp_path) as http:
        finished(http, SMALL)
        http.get(f"{EXPERIMENTS}/e1")
        http.get(f"{EXPERIMENTS}/e2")
        (worker,) = until(lambda: [one for one in http.get("/v1/workers").json()["items"] if one["pulls_per_second"]])
        assert worker["threads"] == 1
        assert metric(http, "workers") == metric(http, "database_up") == 1
        assert metric(http, "worker_pulls_per_second", worker=worker["name"]) > 0
        assert metric(http, "experiments") == metric(http, "experiments", status="succeeded") == 1
        assert metric(http, "http_request_seconds_count", route="get_experiment", status="404") == 2


def test_with_postgres_down_calls_get_503_until_it_is_back(tmp_path):
    with Postgres() as postgres, serving(tmp_path, database_url=postgres.new_database()) as http:
        done = finished(http, SMALL)
        long = http.post(EXPERIMENTS, json=HOURS).headers["Location"]
        with http.stream("GET", f"{long}/events") as stream:
            postgres.kill()
            assert {event["status"] for event in events(stream)} <= {"queued", "running"}
        paths = [EXPERIMENTS, done, f"{done}?wait=5", f"{done}/curves", f"{done}/events", "/v1/workers", "/readyz"]
        for response in [*map(http.get, paths), http.post(EXPERIMENTS, json=SMALL), http.delete(done)]:
            assert PASSWORD not in problem(response, 503)["detail"]
            assert int(response.headers["Retry-After"]) > 0
        assert str(postgres.port) not in http.get("/readyz").text
        assert http.get("/healthz").status_code == 200
        assert metric(http, "database_up") == 0
        postgres.start()
        until(lambda: http.get("/readyz").is_success)
        assert len(http.get(f"{done}/summary").json()["items"]) == 6


def test_a_download_that_fails_halfway_does_not_end_like_a_whole_one(http):
    path = finished(http, SMALL | {"runs": 1, "steps": 100_000, "record": {"every": 1}})
    with http.stream("GET", f"{path}/curves?format=csv") as download:
        assert download.status_code == 200
        http.delete(path).raise_for_status()
        with pytest.raises(httpx2.TransportError):
            download.read()


def test_an_unexpected_error_reveals_nothing(http, small, monkeypatch):
    monkeypatch.setattr(Service, "workers", lambda self: {}["a secret"])
    assert "secret" not in problem(http.get("/v1/workers", headers={"Connection": "close"}), 500)["detail"]


def test_the_docs_load_nothing_from_elsewhere(http):
    page = http.get("/docs").text
    assert not re.search(r"https?://", page)
    assert '"validatorUrl": null' in page
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert [http.head(link).status_code for link in links] == [200] * 3


def test_the_docs_offer_a_spec_that_passes(http):
    bodies = http.get("/openapi.json").json()["paths"]["/v1/estimates"]["post"]["requestBody"]["content"]
    assert http.post("/v1/estimates", json=bodies["application/json"]["example"]).json()["cells"] == 3
    assert http.post("/v1/estimates", content=bodies["application/yaml"]["example"]).json()["cells"] == 3


def test_the_schema_tells_good_specs_from_bad(http):
    schema = validator_for(http.get("/v1/schema").json())
    assert schema.is_valid(SMALL)
    assert not schema.is_valid(SMALL | {"rnus": 1})


def test_examples_come_by_name_and_pass_as_they_are(http):
    assert http.get("/v1/examples").json()["items"] == examples.names()
    example = http.get("/v1/examples/testbed")
    estimate = http.post(
        "/v1/estimates", content=example.text, headers={"Content-Type": example.headers["Content-Type"]}
    )
    assert estimate.json()["pulls"] == 3 * 2000 * 1000
    assert "testbed" in problem(http.get("/v1/examples/__init__"), 404)["detail"]


def test_stopping_the_server_lets_waiting_clients_go(tmp_path):
    api = Api(tmp_path / "log", environment(BANDITGRID_HOME=tmp_path, BANDITGRID_THREADS=1)).start()
    try:
        with api.http.stream("GET", f"{EXPERIMENTS}/{api.submit(HOURS)}/events") as stream:
            assert api.end(signal.SIGTERM) == 0
            assert {event["status"] for event in events(stream)} <= {"queued", "running"}
    finally:
        api.kill()
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_addresses_keep_a_proxys_sub_path(http):
    def location(prefix, path=EXPERIMENTS):
        return http.post(path, json=SMALL, headers={"X-Forwarded-Prefix": prefix}).headers["Location"]

    assert location("/v1/sim/").startswith(f"/v1/sim{EXPERIMENTS}/e")
    assert location("/sim", EXPERIMENTS + "/").endswith(f"/sim{EXPERIMENTS}")
    assert location("//localhost").startswith(EXPERIMENTS)
    addresses = re.findall(r"""(?:href=|src=|url: )["'](.*?)["']""", http.get("/docs").text)
    assert [(address[0] != "/", http.get(address).status_code) for address in addresses] == [(True, 200)] * 4
    assert http.get("/static/swagger/swagger-ui.css", headers={"X-Forwarded-Prefix": "/sim"}).is_success
