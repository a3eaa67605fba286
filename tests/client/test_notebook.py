"""A real Jupyter kernel, whose event loop is already running."""

import ast
import base64
import os

import pytest
from jupyter_client.manager import start_new_kernel

from banditgrid.service.service import Service
from banditgrid.settings import Settings
from tests.client.support import LOYAL, LOYAL_SPEC, certain
from tests.support.studies import endless

WAIT_BRIEFLY = f"""
import banditgrid, contextlib
slow = banditgrid.run({endless() | {"name": "<b>slow</b>"}})
with contextlib.suppress(TimeoutError):
    slow.wait(timeout=0.5)
slow.cancel()
"""


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """Runs a cell, and gives what it displays, by kind of message."""
    folder = str(tmp_path_factory.mktemp("notebook"))
    kernel, notebook = start_new_kernel(cwd=folder, env=os.environ | {"IPYTHONDIR": folder})

    def shown(code):
        messages = []
        reply = notebook.execute_interactive(code, output_hook=messages.append, timeout=120)["content"]
        assert reply["status"] == "ok", reply["evalue"]
        return {one["msg_type"]: one["content"]["data"] for one in messages if "data" in one["content"]}

    shown("import banditgrid")
    yield shown
    notebook.stop_channels()
    kernel.shutdown_kernel(now=True)


def test_the_bar_the_handle_tables_and_figures_show(shown):
    waiting = shown(WAIT_BRIEFLY)
    bar = waiting["update_display_data"]["text/html"]
    assert "&lt;b&gt;slow" in bar and "0%" in bar
    assert "cancelled" in waiting["execute_result"]["text/plain"]
    assert "<table" in shown(f"done = banditgrid.run({certain()}); done.summary()")["execute_result"]["text/html"]
    assert base64.b64decode(shown("done.plot()")["execute_result"]["image/png"]).startswith(b"\x89PNG")


def test_a_policy_from_a_cell_is_redefined_and_each_experiment_keeps_its_own(shown):
    def value(code):
        return ast.literal_eval(shown(code)["execute_result"]["text/plain"])

    shown(f"spec = {LOYAL_SPEC}\nARM = 0")
    shown(helper := "def favourite():\n    return ARM")
    shown(cell := LOYAL.replace("ARM", "favourite()"))
    # Nothing waits, so the constant changes before the first kernel is written.
    shown("runs = []\nfor ARM in (0, 1):\n    runs.append(banditgrid.run(spec))")
    shown(cell.replace("favourite()", "favourite() + 1"))
    shown("runs.append(banditgrid.run(spec | {'agents': [{'policy': Loyal}]}))")
    assert value("[one.summary('loyal').reward.item() for one in runs]") == [10, 20, 30]
    assert value("[one.replay(0, 'loyal').arm.max().item() for one in runs]") == [0, 1, 2]

    with Service(Settings()) as service:
        [source] = service.results(value("runs[1].id")).manifest.sources.values()
    assert cell.strip() in source and helper in source and "ARM = 1" in source

    shown(LOYAL.replace("ARM", "0 if agent.t > 1 else 1"))
    with pytest.raises(AssertionError, match=r"its cell, line .*0 if agent.t > 1"):
        shown("banditgrid.run(spec)")
