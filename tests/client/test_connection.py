"""A server that restarts, loses answers or is not what it should be."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import banditgrid
from tests.client.support import certain
from tests.support.cluster import Api, environment
from tests.support.processes import until
from tests.support.studies import many_cells


@contextmanager
def proxy(api, faults):
    """The address of a proxy that passes each request on to `api`, and spoils one answer for each of `faults`."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            answer = api.http.request(self.command, self.path, content=body, headers=headers)
            fault = faults.pop(0) if faults else None
            if fault == "lost":
                return
            self.send_response(fault if isinstance(fault, int) else answer.status_code)
            kind = "text/html" if isinstance(fault, int) else answer.headers.get("content-type", "")
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", len(answer.content))
            self.end_headers()
            self.wfile.write(answer.content[: -10 if fault == "cut" else None])

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize("fault", ["lost", "cut", 502, 503, 504])
def test_calls_whose_answers_are_spoilt_are_repeated_and_take_effect_once(embedded_api, fault):
    faults, name = [fault, fault], f"despite {fault}"
    with proxy(embedded_api, faults) as url, banditgrid.Client(url) as client:
        experiment = client.submit(certain(name=name, seed=None)).wait()
        assert [record.id for record in client.list() if record.name == name] == [experiment.id]
        faults.append(fault)
        assert experiment.summary()["regret"].tolist() == [10, 0, 0, 0]
        faults += [None, fault]
        experiment.delete()
        assert not faults and name not in [record.name for record in client.list()]


def test_a_restart_is_ridden_out_and_the_token_is_needed(tmp_path, monkeypatch):
    token = "a-token-of-some-length"
    settings = {"BANDITGRID_LEASE_SECONDS": 2, "BANDITGRID_CHUNK_SECONDS": 0.05, "BANDITGRID_TOKEN": token}
    api = Api(tmp_path / "api.log", environment(BANDITGRID_HOME=tmp_path, **settings)).start()
    try:
        with banditgrid.Client(api.url) as stranger, pytest.raises(banditgrid.BanditgridError, match="TOKEN"):
            stranger.list()
        monkeypatch.setenv("BANDITGRID_TOKEN", token)
        with banditgrid.Client(api.url) as client, ThreadPoolExecutor() as pool:
            experiment = client.submit(many_cells())
            summary = pool.submit(experiment.summary)
            until(lambda: api.get(experiment.id)["progress"]["pulls_done"])
            api.kill()
            submitted_meanwhile = pool.submit(client.submit, certain())
            api.start()
            assert summary.result()["runs"].tolist() == [10_000] * 500
            assert [submitted_meanwhile.result().id, experiment.id] == [record.id for record in client.list()]
    finally:
        api.kill()


def test_patience_ends_and_no_password_is_shown():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        with (
            banditgrid.Client(f"http://me:secret@{place}", patience=0.1) as client,
            pytest.raises(banditgrid.Unavailable, match=rf"^http://{place} is unavailable.*gave up"),
        ):
            client.list()


@pytest.mark.parametrize("status", [200, 301, 404])
def test_another_kind_of_server_is_named_as_such(embedded_api, status):
    with (
        proxy(embedded_api, [status]) as url,
        banditgrid.Client(url) as client,
        pytest.raises(banditgrid.BanditgridError, match="a banditgrid server"),
    ):
        client.list()


@pytest.mark.parametrize("url", ["", "localhost:8000", "ftp://127.0.0.1", "http://", "http://127.0.0.1:99999"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(banditgrid.QueryError, match="not a server's address"):
        banditgrid.Client(url)
