from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.page.browser import chromium

PATIENCE_MS = 60_000
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a link as a new visitor. The test fails if a script does, or if any request goes to another server."""
    faults = []

    def visit(url, phone=False, before=None):
        origin = "/".join(url.split("/")[:3])
        own = (f"{origin}/", f"blob:{origin}/", "data:")
        page = contexts.enter_context(browser.new_context(**(PHONE if phone else {}))).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: _is_fault(message) and faults.append(message.text))
        if before:
            before(page)
        page.goto(url)
        return page

    with ExitStack() as contexts:
        yield visit
    assert faults == []


def _is_fault(message):
    """Chromium logs every refusal as an error, even one that the page deals with."""
    return message.type == "error" and not message.text.startswith("Failed to load resource")
