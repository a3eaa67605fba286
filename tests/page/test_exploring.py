"""From results to a figure and a file."""

import csv
import io

import pyarrow.parquet as pq
from playwright.sync_api import expect

from tests.page.support import button, column, download, expect_status, run
from tests.plots.support import SURE, TRIANGLES, agent, coins
from tests.support.cluster import Api, environment

MARKUP = '<img src=x onerror=alert(1)><b>bold</b> & "so" on'


def test_the_main_path_with_a_token_and_names_that_are_markup(visit, tmp_path, request):
    token = "a-token-for-the-page-0123456789"
    api = Api(tmp_path / "api.log", environment(BANDITGRID_HOME=tmp_path, BANDITGRID_TOKEN=token))
    request.addfinalizer(api.kill)
    page = visit(api.start().url + "/")

    def give(page, token):
        page.get_by_label("Token", exact=True).fill(token)
        button(page, "Continue").click()

    give(page, "wrong")
    expect(page.get_by_text("That token was refused.")).to_be_visible()
    give(page, token)
    agents = [agent("<i>stuck</i>", ties="first"), agent("=1+1", ties="first", initial=1)]
    run(page, coins([0, 1], *agents, name=MARKUP))
    expect_status(page, "succeeded")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".plot .role-title-text")).to_have_text(MARKUP)
    expect(page.locator(".plot .role-legend-label")).to_have_text(["<i>stuck</i>", "=1+1"])
    assert column(page, "agent") == ["<i>stuck</i>", "=1+1"]
    expect(page.locator("main :is(img, b, i)")).to_have_count(0)

    rows = csv.DictReader(io.StringIO(download(page, button(page, "Download CSV")).decode("utf-8-sig")))
    assert [float(row["regret"]) for row in rows] == [10, 1]
    page.get_by_label("Table to download").select_option("curves")
    assert pq.read_table(io.BytesIO(download(page, button(page, "Download Parquet")))).num_rows == 20

    assert b"<h3>&lt;i&gt;stuck&lt;/i&gt;</h3>" in download(page, page.get_by_role("link", name="Report"))

    assert token not in page.url
    colleague = visit(page.url)
    give(colleague, token)
    expect(colleague.locator("h1")).to_have_text(MARKUP)
    colleague.get_by_role("link", name="Experiments").click()
    expect(colleague.locator("tbody a")).to_have_text([MARKUP])

    api.kill()
    expect(colleague.locator("#alert")).to_contain_text("The service is not answering")
    api.start()
    expect(colleague.locator("#alert")).to_be_hidden()


def test_a_click_on_a_heat_map_shows_that_cell_s_curve_and_the_link_keeps_it(visit, embedded_api):
    spec = TRIANGLES | {"grid": {"left": [0.1, 0.2, 0.3], "right": [0.5, 0.7, 0.9], "guess": [1]}}
    link = f"{embedded_api.url}/#/experiments/{embedded_api.run(spec)}"
    page = visit(link + "?kind=heatmap&metric=reward&filter=step%3D%3D1")
    canvas = page.locator(".map canvas")
    box = canvas.bounding_box()
    middle_of_top_row = {"x": 0.55 * box["width"], "y": 0.2 * box["height"]}
    canvas.hover(position=middle_of_top_row)
    expect(page.locator(".plot .readout strong")).to_have_text("reward 0.55")
    canvas.click(position=middle_of_top_row)
    for tab in (page, visit(page.url)):
        expect(tab.locator(".cell .role-title-subtitle")).to_contain_text("left = 0.2, right = 0.9, guess = 1")
        expect(tab.locator(".cell .role-axis-title")).to_have_text(["Step", "Reward"])
    assert download(page, page.locator(".plot").get_by_text("Save PNG")).startswith(b"\x89PNG")


def test_the_controls_choose_the_plot_and_the_link_keeps_them(visit, embedded_api):
    page = visit(f"{embedded_api.url}/#/experiments/{embedded_api.run(SURE)}")
    for kind, titles in {
        "Parameter study": ["Average reward"],
        "Arms": ["Arm, and how often it was pulled", "Reward"],
        "Spread of regret": ["Regret"],
        "Paired differences": ["Regret: difference from stuck"],
        "Learning curves": ["Step", "Optimal pulls"],
    }.items():
        page.locator(".kinds").get_by_text(kind).click()
        expect(page.locator(".plot .role-axis-title")).to_have_text(titles)
    page.get_by_label("Metric").select_option("Regret")
    page.locator("select[name=agent]").select_option("hopeful")
    for tab in (page, visit(page.url)):
        expect(tab.locator(".plot .role-title-subtitle")).to_contain_text("hopeful · Regret by step")
        expect(tab.locator(".summary td:first-child")).to_have_text(["hopeful"])
    assert b"Sure things" in download(page, button(page, "Save SVG"))


def test_a_link_that_leads_nowhere_says_why(visit, embedded_api):
    page = visit(f"{embedded_api.url}/#/experiments/{embedded_api.run(SURE)}?metric=<b>luck</b>")
    expect(page.locator(".refusal")).to_contain_text("metric cannot be '<b>luck</b>'")
    page.locator(".kinds").get_by_text("Learning curves").click()
    expect(page.locator(".plot svg")).to_be_visible()
    page.goto(f"{embedded_api.url}/#/experiments/gone")
    expect(page.locator("#alert")).to_have_text("there is no experiment 'gone'")


def test_the_api_s_documentation_comes_from_this_server(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    page.get_by_role("link", name="API").click()
    expect(page.locator("[data-path='/v1/estimates']")).to_be_visible()
