"""Choosing a heat map's cell."""

import pytest
from playwright.sync_api import expect

from tests.page.support import agents, button, download
from tests.plots.support import TRIANGLES


@pytest.fixture(scope="module")
def link(embedded_api):
    """Three by three cells, whose value is (left + right) / 2."""
    spec = TRIANGLES | {"grid": {"left": [0.1, 0.2, 0.3], "right": [0.5, 0.7, 0.9], "guess": [1]}}
    return f"{embedded_api.url}/#/experiments/{embedded_api.run(spec)}?kind=heatmap&metric=reward&filter=step%3D%3D1"


def middle_of_top_row(page):
    page.locator(".map").scroll_into_view_if_needed()
    box = page.locator(".map canvas").bounding_box()
    return box["x"] + 0.55 * box["width"], box["y"] + 0.24 * box["height"]


def expect_cell(page, left, right):
    expect(page.locator(".cell .role-title-subtitle")).to_contain_text(f"left = {left}, right = {right}, guess = 1")
    expect(page.locator(".cell strong")).to_have_text(f"reward {(left + right) / 2:g}")
    expect(page.locator(".marker")).to_be_visible()
    expect(button(page, "Close")).to_be_in_viewport()


def test_the_mouse_and_the_keys_choose_a_cell_and_the_link_keeps_it(visit, link):
    page = visit(link)
    x, y = middle_of_top_row(page)
    page.mouse.move(x, y)
    expect(page.locator(".readout strong")).to_have_text("reward 0.55")
    page.evaluate("scrollBy(0, 440 / 3)")  # one row passes under the mouse
    page.mouse.down()
    page.mouse.up()
    expect_cell(page, 0.2, 0.7)
    page.keyboard.press("ArrowRight")
    expect_cell(page, 0.3, 0.7)
    page.reload()
    expect_cell(page, 0.3, 0.7)
    expect(page.locator(".cell .role-axis-title")).to_have_text(["Step", "Reward"])
    page.locator(".map").press("Escape")
    expect(page.locator(".cell")).to_be_hidden()
    assert download(page, page.locator(".plot").get_by_text("Save PNG"))[1].startswith(b"\x89PNG")


def test_a_finger_chooses_a_cell_on_a_phone(visit, link):
    page = visit(link, phone=True)
    page.touchscreen.tap(*middle_of_top_row(page))
    expect_cell(page, 0.2, 0.9)
    button(page, "Close").tap()
    expect(page.locator(".marker")).to_be_hidden()

    page.locator(".rows tbody tr").first.locator("td").last.scroll_into_view_if_needed()
    expect(agents(page).first).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
