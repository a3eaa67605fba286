"""An experiment's states, on a real cluster."""

import re

from playwright.sync_api import expect

from tests.page.support import agents, button, expect_status, run
from tests.plots.support import SWEEP
from tests.support.cluster import running_cluster

# Hours of cells, each of which takes a moment.
LONG = SWEEP | {"runs": 4096, "steps": 20_000, "grid": {"epsilon": {"min": 0, "max": 1, "count": 20_000}}}


def test_with_no_worker_and_then_with_one(visit):
    with running_cluster(workers=0, BANDITGRID_THREADS=1, BANDITGRID_CHUNK_SECONDS=0.3) as cluster:
        page = visit(cluster.api.url + "/")
        run(page, LONG | {"record": {"points": 2}})
        progress = page.locator(".progress p")
        expect(progress).to_contain_text("0% of 1.64 trillion pulls · waiting for a worker: none is live")
        expect(button(page, "Show the finished cells")).to_be_hidden()
        path = "/v1" + page.url.partition("#")[2]

        cluster.add_worker()
        expect_status(page, "running")
        button(page, "Show the finished cells").click()
        expect(agents(page).first).to_have_text("explorer")
        plot = page.locator(".plot svg").element_handle()
        page.wait_for_function("plot => !plot.isConnected", arg=plot)  # more cells have finished
        expect(progress).to_contain_text(re.compile(r"about [\d.]+ (min|h) left"))

        questions = []
        page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
        button(page, "Cancel").dblclick(delay=100)
        expect_status(page, "cancelled")
        expect(progress).not_to_contain_text("left")
        assert questions == []
        button(page, "Resume").click()
        button(page, "Cancel").click()
        expect_status(page, "cancelled")

        cluster.api.http.post(f"{path}/resume")
        expect_status(page, "running")
        cluster.api.http.delete(path)
        expect(page.get_by_text("This experiment has been deleted.")).to_be_visible()
