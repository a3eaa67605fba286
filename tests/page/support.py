"""What a visitor does on the page."""

import json

from playwright.sync_api import expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def write(page, spec):
    """Replace the example that the editor starts with."""
    editor = page.get_by_label("Spec, as YAML or JSON")
    expect(editor).not_to_have_value("")
    editor.fill(spec if isinstance(spec, str) else json.dumps(spec, indent=1))
    return editor


def run(page, spec):
    write(page, spec)
    button(page, "Run experiment").click()


def expect_status(page, status):
    expect(page.locator(".heading .status")).to_have_text(status)


def column(page, name):
    """The text of a column of the table."""
    expect(page.locator(".rows td").first).to_be_visible()
    place = page.locator(".rows thead th").all_inner_texts().index(name) + 1
    return page.locator(f".rows tbody tr > :nth-child({place})").all_inner_texts()


def agents(page):
    return page.locator(".rows tbody strong")


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.suggested_filename, started.value.path().read_bytes()
