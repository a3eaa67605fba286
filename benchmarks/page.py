"""How long the web page takes to show the pair study's heat maps, from opening a link to the painted picture.

The cells get few runs, since drawing does not depend on them. Every visit is a new visitor's, with nothing cached.
"""

from argparse import Namespace
from statistics import median

from playwright.sync_api import Browser, Page

from benchmarks.measure import Report, chosen, example, seconds_of
from benchmarks.remote import PATIENCE, cluster_on_every_core
from tests.page.browser import chromium
from tests.support.cluster import Api

SPACINGS = {"coarse grid": 0.1, "pair study": 0.01, "fine grid": 0.0025}
ONE_CELL = {"kind": "curves", "filter": ["left==0.4", "right==0.6", "guess==1"]}


def main(options: Namespace) -> None:
    report = Report(
        "The page, in milliseconds (targets on the pair study: heat maps 3,000, a cell's curve from the API 50)",
        *("input", "cells", "maps, API just started", "maps", "click to curve", "curve from the API"),
    )
    with cluster_on_every_core() as cluster, chromium() as browser:
        api = cluster.api
        for name, spacing in list(SPACINGS.items())[: 1 if options.quick else None]:
            if not chosen(name, options.only):
                continue
            spec = example("pairs-greedy") | {"runs": 31}  # a prime gives the means all their digits
            axis = {"min": spacing, "max": 1 - spacing, "step": spacing}
            spec["grid"] |= {"left": axis, "right": axis}
            id = api.run(spec, PATIENCE)
            api.kill()
            api.start()
            first, *later = (visit(browser, f"{api.url}/#/experiments/{id}") for _ in range(4))
            seconds = [first[0], *map(median, zip(*later, strict=True)), curve_seconds(api, id)]
            report.row(name, api.get(id)["cells"], *(1000 * each for each in seconds))


def visit(browser: Browser, link: str) -> tuple[float, float]:
    """The seconds until the maps show, and from a click on the first of them until that cell's curve does."""
    with browser.new_context() as context:
        page = context.new_page()
        to_maps = seconds_of(lambda: (page.goto(link, wait_until="commit"), painted(page, ".map canvas")))
        box = page.locator(".map canvas").bounding_box()
        assert box
        to_curve = seconds_of(lambda: (page.mouse.click(box["x"] + 75, box["y"] + 105), painted(page, ".cell svg")))
    return to_maps, to_curve


def painted(page: Page, selector: str) -> None:
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")


def curve_seconds(api: Api, id: str) -> float:
    path = f"/v1/experiments/{id}/plot"
    return median(seconds_of(lambda: api.http.get(path, params=ONE_CELL).raise_for_status()) for _ in range(9))
