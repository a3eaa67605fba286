"""A server in this process, and specs that share one compiled kernel."""

import csv
import io
import json
import threading
from contextlib import contextmanager

import httpx2

from banditgrid.api.serve import Server
from banditgrid.service.service import Service
from banditgrid.settings import Settings
from tests.support.processes import until

EXPERIMENTS = "/v1/experiments"

# Arm 0 pays `left` and arm 1 pays 1, for sure. Greedy with `ties: first` starts on arm 0, and stays if that pays 1.
SMALL = {
    "name": "small",
    "seed": 7,
    "runs": 40,
    "steps": 5,
    "grid": {"left": [0, 1], "guess": [0.5, 1]},
    "bandit": {"arms": [{"family": "bernoulli", "p": ["$left", 1]}]},
    "agents": [
        {"name": "hopeful", "policy": "greedy", "ties": "first", "initial": "$guess"},
        {"name": "=1+1", "policy": "greedy", "ties": "first"},
    ],
}
HOURS = SMALL | {"runs": 10**9, "steps": 10**4}


@contextmanager
def serving(home, **settings):
    """A client of a real server, which has its own data folder and one thread."""
    with Service(Settings(home=home, threads=1, **settings)) as service:
        service.serve()
        server = Server(service, "127.0.0.1", 0)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            until(lambda: server.started, what="the server to start")
            url = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
            limits = httpx2.Limits(max_connections=None)
            with httpx2.Client(base_url=url, timeout=60, limits=limits, trust_env=False) as http:
                yield http
        finally:
            server.should_exit = True
            thread.join()


def submit(http, spec):
    """The new experiment's path."""
    return http.post(EXPERIMENTS, json=spec).raise_for_status().headers["Location"]


def finished(http, spec):
    path = submit(http, spec)
    assert http.get(path, params={"wait": 55}).json()["status"] == "succeeded"
    return path


@contextmanager
def running(http, spec=HOURS):
    path = submit(http, spec)
    try:
        yield path
    finally:
        http.delete(path)


def events(response):
    return (json.loads(line.removeprefix("data:")) for line in response.iter_lines() if line.startswith("data:"))


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def problem(response, status):
    """The document of an answer that must be this error."""
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    document = response.json()
    assert (document["status"], document["title"]) == (status, response.reason_phrase)
    return document
