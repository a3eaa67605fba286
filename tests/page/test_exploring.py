"""From results to a figure and a file."""

import csv
import io

import pyarrow.parquet as pq
from playwright.sync_api import expect

from tests.page.support import agents, button, column, download, expect_status, run, write
from tests.plots.support import SURE, SWEEP, agent, coins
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
    named = [agent("<i>stuck</i>", ties="first"), agent("=1+1", ties="first", initial=1)]
    run(page, coins([0, 1], *named, name=MARKUP))
    expect_status(page, "succeeded")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".plot .role-title-text")).to_have_text(MARKUP)
    expect(page.locator(".plot .role-legend-label")).to_have_text(["<i>stuck</i>", "=1+1"])
    expect(agents(page)).to_have_text(["<i>stuck</i>", "=1+1"])
    expect(page.locator("main :is(img, b, i)")).to_have_count(0)

    rows = csv.DictReader(io.StringIO(download(page, button(page, "Download CSV"))[1].decode("utf-8-sig")))
    assert [float(row["regret"]) for row in rows] == [10, 1]
    page.get_by_label("Table").select_option("curves")
    assert pq.read_table(io.BytesIO(download(page, button(page, "Parquet"))[1])).num_rows == 20

    assert b"<h3>&lt;i&gt;stuck&lt;/i&gt;</h3>" in download(page, page.get_by_role("link", name="Report"))[1]

    assert token not in page.url
    colleague = visit(page.url)
    give(colleague, token)
    expect(colleague.locator("h1")).to_have_text(MARKUP)
    colleague.get_by_role("link", name="Experiments").click()
    expect(colleague.locator("tbody a")).to_have_text([MARKUP])

    page.get_by_role("link", name="New experiment").click()
    editor = write(page, "runs: 1")
    api.kill()
    editor.press("0")
    for tab in (page, colleague):
        expect(tab.get_by_text("The service is not answering")).to_be_visible()
    editor.press("0")  # which drops the call that raised the banner
    api.start()
    for tab in (page, colleague):
        expect(tab.locator("#outage")).to_be_hidden()
    button(colleague, "Forget the token").click()
    expect(colleague.get_by_label("Token", exact=True)).to_be_visible()


def test_the_controls_choose_the_plot_and_the_link_keeps_them(visit, embedded_api):
    first, id = embedded_api.run(SURE), embedded_api.run(SURE)
    page = visit(f"{embedded_api.url}/#/experiments/{id}")
    for kind, titles in {
        "Parameter study": ["Average reward"],
        "Arms": ["Arm, and how often it was pulled", "Reward"],
        "Spread of regret": ["Regret"],
        "Paired differences": ["Regret: difference from stuck"],
        "Learning curves": ["Step", "Optimal pulls"],
    }.items():
        page.locator(".kinds").get_by_text(kind).click()
        expect(page.locator(".plot .role-axis-title")).to_have_text(titles)
    page.go_back()
    expect(page.locator(".plot .role-axis-title")).to_have_text(["Regret: difference from stuck"])
    expect(page.locator(".rows tbody tr > *")).to_have_text(["hopeful regret", "-9"])
    page.go_forward()
    page.locator("[name=metric]").select_option("Regret")
    page.locator("select[name=agent]").select_option("hopeful")
    for tab in (page, visit(page.url)):
        expect(tab.locator(".plot .role-title-subtitle")).to_contain_text("hopeful · Regret by step")
        expect(agents(tab)).to_have_text(["hopeful"])
    name, picture = download(page, button(page, "Save SVG"))
    assert name == f"Sure-things-{id}-curves-regret-hopeful.svg" and b"Sure things" in picture

    page.get_by_text("More choices").click()
    page.get_by_label("Add a filter").fill("step<=2")
    page.keyboard.press("Enter")
    expect(page.locator(".rows tbody th")).to_have_text(["hopeful step = 1", "hopeful step = 2"])
    assert len(download(page, button(page, "Download CSV"))[1].splitlines()) == 1 + 2
    page.get_by_label("Table").select_option("arms")
    expect(page.locator(".rows > p")).to_contain_text("only hopeful. This table cannot follow step<=2.")
    assert column(page, "share") == ["0.1", "0.9"]
    button(page, "Remove step<=2").click()
    assert "step" not in page.url

    page.get_by_label("Add a metric").select_option("Reward")
    page.get_by_label("Add an experiment").select_option(first)
    expect(page.locator(".tags button")).to_contain_text(["metric: reward", f"with: {first}"])
    expect(page.locator(".plot .role-axis-title")).to_contain_text(["Regret", "Reward"])


def test_controls_outlive_a_change_and_offer_only_what_can_be_drawn(visit, embedded_api):
    spec = SWEEP | {"grid": {"epsilon": [0, 0.0078125, 0.125, 0.25]}}
    page = visit(f"{embedded_api.url}/#/experiments/{embedded_api.run(spec)}?kind=study")
    expect(page.locator(".plot svg")).to_be_visible()
    expect(page.get_by_label("Logarithmic across")).to_have_count(0)  # the axis has a 0
    page.get_by_role("combobox", name="Step").select_option("3")
    page.locator("[name=metric]").select_option("identified")  # known only at the last step
    assert "step" not in page.url
    epsilon = page.locator("[name='epsilon==']").element_handle()
    epsilon.type("0.125")
    expect(page.locator(".rows tbody th")).to_have_text(["explorer epsilon = 0.125"])
    expect(page.locator(".plot .role-title-subtitle")).to_contain_text("epsilon = 0.125")
    assert epsilon.evaluate("control => control === document.activeElement")


def test_what_failed_to_load_is_tried_again(visit, embedded_api):
    def fail_once(page):
        page.route("**/vega.js*", lambda route: route.abort(), times=1)
        page.route("**/summary?*", lambda route: route.fulfill(status=500, json={"detail": "it broke"}), times=1)

    page = visit(f"{embedded_api.url}/#/experiments/{embedded_api.run(SURE)}", before=fail_once)
    expect(page.locator(".plot svg")).to_be_visible()
    expect(page.locator(".rows")).to_contain_text("The table could not be read: it broke")
    button(page, "Try again").click()
    expect(agents(page)).to_have_text(["stuck", "hopeful"])


def test_an_export_can_be_imported(visit, embedded_api):
    id = embedded_api.run(SURE)
    page = visit(f"{embedded_api.url}/#/experiments/{id}")
    name, archive = download(page, button(page, "Export"))
    page.get_by_role("link", name="Experiments").click()
    page.get_by_label("Import an archive").set_input_files({"name": name, "mimeType": "", "buffer": archive})
    expect(page.locator(".facts")).to_contain_text(f"an archive of {id}")
    assert column(page, "regret") == ["10 ± ?", "1 ± ?"]


def test_a_link_that_leads_nowhere_says_why(visit, embedded_api):
    page = visit(f"{embedded_api.url}/#/experiments/{embedded_api.run(SURE)}?metric=<b>luck</b>")
    expect(page.locator(".refusal")).to_contain_text("metric cannot be '<b>luck</b>'")
    button(page, "Clear the choices").click()
    expect(page.locator(".plot svg")).to_be_visible()
    page.goto(f"{embedded_api.url}/#/experiments/gone")
    expect(page.locator("#alert")).to_have_text("there is no experiment 'gone'")


def test_the_api_s_documentation_comes_from_this_server(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    page.get_by_role("link", name="API").click()
    expect(page.locator("[data-path='/v1/estimates']")).to_be_visible()
