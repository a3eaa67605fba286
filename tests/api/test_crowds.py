"""Slow and stalled callers hold up nobody else."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from banditgrid.api import pools, results
from banditgrid.store.reading.results import Results
from tests.api.support import SMALL, finished
from tests.support.processes import until


def test_replays_that_take_long_hold_up_no_submit_and_no_table(http, small, monkeypatch):
    compiled, begun, game = threading.Event(), [], Results.game
    monkeypatch.setattr(Results, "game", lambda *call: begun.append(1) or (compiled.wait(60) and game(*call)))
    with ThreadPoolExecutor(8) as callers:
        query = {"agent": "=1+1", "filter": "left==1"}
        replays = [callers.submit(http.get, f"{small}/runs/0", params=query) for _ in range(8)]
        until(lambda: begun)
        try:
            path = finished(http, SMALL)
            assert http.get(f"{path}/summary?format=csv", timeout=20).text.count("\n") == 7
            assert not any(replay.done() for replay in replays)
        finally:
            compiled.set()
    assert [replay.result().json()["pulls"] for replay in replays] == [[0] * 5] * 8


def test_stalled_downloads_are_few_at_a_time_and_give_way(http, small, monkeypatch):
    open_now, most, export = set(), [], results.export

    def endless(format, *others):
        if format != "parquet":
            return export(format, *others)
        return pieces(object())

    def pieces(name):
        open_now.add(name)
        most.append(len(open_now))
        try:
            while True:
                yield bytes(2**20)
        finally:
            open_now.discard(name)

    monkeypatch.setattr(results, "export", endless)
    monkeypatch.setattr(pools, "STALLED_SECONDS", 0.2)
    with ExitStack() as stack:
        for _ in range(24):
            stalled = stack.enter_context(socket.create_connection((http.base_url.host, http.base_url.port)))
            stalled.sendall(f"GET {small}/curves?format=parquet HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        until(lambda: len(most) == 24)
        assert http.get(f"{small}/summary?format=csv").text.count("\n") == 7
    assert max(most) == 6
