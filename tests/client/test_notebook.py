"""A real Jupyter kernel, whose event loop is already running."""

import base64

from jupyter_client.manager import start_new_kernel

from tests.client.support import certain
from tests.support.studies import endless

WAIT_BRIEFLY = f"""
import banditgrid, contextlib
slow = banditgrid.run({endless() | {"name": "<b>slow</b>"}})
with contextlib.suppress(TimeoutError):
    slow.wait(timeout=0.5)
slow.cancel()
"""


def test_the_bar_the_handle_tables_and_figures_show(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    kernel, notebook = start_new_kernel(cwd=str(tmp_path))

    def shown(code):
        """What a cell displays, by kind of message."""
        messages = []
        reply = notebook.execute_interactive(code, output_hook=messages.append, timeout=120)["content"]
        assert reply["status"] == "ok", reply["evalue"]
        return {one["msg_type"]: one["content"]["data"] for one in messages if "data" in one["content"]}

    try:
        waiting = shown(WAIT_BRIEFLY)
        bar = waiting["update_display_data"]["text/html"]
        assert "&lt;b&gt;slow" in bar and "0%" in bar
        assert "cancelled" in waiting["execute_result"]["text/plain"]
        assert "<table" in shown(f"done = banditgrid.run({certain()}); done.summary()")["execute_result"]["text/html"]
        assert base64.b64decode(shown("done.plot()")["execute_result"]["image/png"]).startswith(b"\x89PNG")
    finally:
        notebook.stop_channels()
        kernel.shutdown_kernel(now=True)
