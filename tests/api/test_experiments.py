"""Submitting, listing, following, stopping and removing experiments."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import pytest
import yaml

import banditgrid
from tests.api.support import EXPERIMENTS, HOURS, SMALL, events, finished, problem, running, serving, submit
from tests.support.processes import until

SMALL_CELLS = 2 * 2 + 2
SMALL_PULLS = SMALL_CELLS * 40 * 5


def test_submitting_answers_with_the_experiment_and_its_place(http):
    response = http.post(EXPERIMENTS, json=SMALL)
    experiment = response.json()
    assert response.status_code == 202
    assert response.headers["Location"] == f"{EXPERIMENTS}/{experiment['id']}"
    assert (experiment["name"], experiment["cells"]) == ("small", SMALL_CELLS)
    assert experiment["spec"]["agents"][1]["initial"] == 0


def test_a_finished_experiment_has_its_progress_and_times(http, small):
    experiment = http.get(small).json()
    assert experiment["progress"] == {"fraction": 1, "pulls_done": SMALL_PULLS, "pulls_total": SMALL_PULLS}
    assert experiment["error"] is None
    assert experiment["created_at"] <= experiment["started_at"] <= experiment["finished_at"]


@pytest.mark.parametrize(
    ("write", "media_type"),
    [
        (yaml.safe_dump, "application/yaml"),
        (yaml.safe_dump, "application/x-www-form-urlencoded"),
        (json.dumps, "application/x-www-form-urlencoded"),
        (json.dumps, "Application/JSON; charset=utf-8"),
    ],
)
def test_json_and_yaml_give_the_same_spec(http, small, write, media_type):
    text = write(SMALL, sort_keys=False)
    response = http.post(EXPERIMENTS, content=text, headers={"Content-Type": media_type})
    assert response.json()["spec"] == http.get(small).json()["spec"]


def test_a_drawn_seed_is_stored_and_gives_the_same_bits_again(http):
    spec = {key: value for key, value in SMALL.items() if key != "seed"} | {"grid": {"left": [0.5], "guess": [1]}}
    first = finished(http, spec)
    again = finished(http, http.get(first).json()["spec"])
    assert http.get(f"{first}/curves").json() == http.get(f"{again}/curves").json()


def test_an_estimate_counts_and_stores_nothing(http):
    before = http.get(EXPERIMENTS, params={"limit": 1}).json()["next"]
    estimate = http.post("/v1/estimates", json=HOURS).json()
    assert (estimate["cells"], estimate["pulls"]) == (SMALL_CELLS, SMALL_CELLS * 10**13)
    assert estimate["seconds"] > 600
    assert estimate["result_bytes"] > 0
    assert http.get(EXPERIMENTS, params={"limit": 1}).json()["next"] == before


def test_the_list_goes_newest_first_in_pages(tmp_path):
    with serving(tmp_path) as http:
        assert http.get(EXPERIMENTS).json() == {"items": [], "next": None}
        for name in "abc":
            finished(http, SMALL | {"name": name})
        http.post(submit(http, HOURS | {"name": "d"}) + "/cancel")

        def page(**params):
            answer = http.get(EXPERIMENTS, params=params).json()
            return "".join(item["name"] for item in answer["items"]), answer["next"]

        names, cursor = page(limit=2)
        assert names == "dc"
        assert page(limit=2, cursor=cursor) == ("ba", None)
        assert page(status="succeeded") == ("cba", None)
        assert page(status="cancelled") == ("d", None)


def test_concurrent_retries_with_one_key_make_one_experiment(tmp_path, database_url):
    unseeded = {key: value for key, value in SMALL.items() if key != "seed"}
    start = Barrier(12)
    with serving(tmp_path, database_url=database_url) as http, ThreadPoolExecutor(12) as pool:

        def retry(spec):
            start.wait()
            return http.post(EXPERIMENTS, json=spec, headers={"Idempotency-Key": "once"})

        answers = list(pool.map(retry, [unseeded] * 12))
        (only,) = http.get(EXPERIMENTS).json()["items"]
        assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {(202, only["id"])}
        other = http.post(EXPERIMENTS, json=unseeded | {"runs": 41}, headers={"Idempotency-Key": "once"})
        assert only["id"] in problem(other, 422)["detail"]


def test_wait_gives_up_with_the_present_status(http):
    with running(http) as path:
        response = http.get(path, params={"wait": 0.2})
        assert response.json()["status"] in ("queued", "running")
        assert response.elapsed.total_seconds() >= 0.2


def test_events_report_progress_and_close_after_the_end(http):
    with running(http) as path, http.stream("GET", f"{path}/events") as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        stream = events(response)
        next(event for event in stream if event["status"] == "running" and event["progress"]["pulls_done"] > 0)
        http.post(f"{path}/cancel")
        assert list(stream)[-1]["status"] == "cancelled"


def test_events_of_an_ended_experiment_are_its_last_state(http, small):
    (event,) = events(http.get(f"{small}/events"))
    assert (event["status"], event["progress"]["pulls_done"]) == ("succeeded", SMALL_PULLS)


def test_deleting_lets_followers_go(http):
    path = submit(http, HOURS)
    with http.stream("GET", f"{path}/events") as response:
        assert http.delete(path).status_code == 204
        assert "succeeded" not in {event["status"] for event in events(response)}
    problem(http.get(path), 404)


def test_a_crowd_of_waiting_clients_holds_up_no_other_call(http, small):
    crowd = 60  # of each kind; the server has 40 threads
    with ThreadPoolExecutor(crowd) as pool, running(http) as path, ExitStack() as streams:
        waits = [pool.submit(http.get, path, params={"wait": 55}) for _ in range(crowd)]
        followers = [streams.enter_context(http.stream("GET", f"{path}/events")) for _ in range(crowd)]
        assert len(http.get(f"{small}/summary").json()["items"]) == SMALL_CELLS
        assert not any(wait.done() for wait in waits)
        http.post(f"{path}/cancel")
        assert {wait.result(timeout=30).json()["status"] for wait in waits} == {"cancelled"}
        assert {list(events(follower))[-1]["status"] for follower in followers} == {"cancelled"}


def test_a_cancelled_experiment_can_be_resumed(http):
    with running(http) as path:
        assert http.post(f"{path}/cancel").json()["status"] == "cancelled"
        assert http.post(f"{path}/cancel").json()["status"] == "cancelled"
        http.post(f"{path}/resume").raise_for_status()
        assert until(lambda: http.get(path).json()["status"] == "running")


@pytest.mark.parametrize("action", ["cancel", "resume"])
def test_a_success_stays_one(http, small, action):
    assert http.post(f"{small}/{action}").json()["status"] == "succeeded"


@pytest.mark.parametrize("id", ["e0", "%00", "%ED%A0%80", "%27%20OR%201=1", "x" * 2000], ids=lambda id: id[:12])
@pytest.mark.parametrize(
    "call", ["GET ?wait=5", "GET /events", "GET /curves", "GET /runs/0", "POST /cancel", "POST /resume", "DELETE "]
)
def test_an_unknown_experiment_is_not_found(http, id, call):
    method, rest = call.split(" ")
    assert "there is no experiment" in problem(http.request(method, f"{EXPERIMENTS}/{id}{rest}"), 404)["detail"]


def test_the_submitted_text_is_kept_whatever_sent_it(embedded_api, tmp_path):
    text = f"# ε, and why\n{yaml.safe_dump(SMALL)}"
    (path := tmp_path / "spec.yaml").write_text(text, "utf-16")
    with banditgrid.Client(embedded_api.url) as client:
        ids = [client.submit(spec).id for spec in (path, SMALL)]
    written, given = (embedded_api.http.get(f"{EXPERIMENTS}/{id}/spec") for id in ids)
    assert (written.text, given.json()) == (text, SMALL)
