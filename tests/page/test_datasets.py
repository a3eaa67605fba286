"""From a file to a spec."""

from playwright.sync_api import expect

from tests.datasets.support import CLEAN
from tests.page.support import button


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Upload a CSV or Parquet file").set_input_files(file)


def test_an_upload_shows_its_columns_and_becomes_a_spec(visit, embedded_api):
    page = visit(embedded_api.url + "/#/datasets")
    upload(page, "ragged.csv", CLEAN + "1,2\n")
    expect(page.locator(".outcome")).to_contain_text("ragged.csv: row 5 of the data, column 'bought'")

    upload(page, "<i>sales.csv", CLEAN.replace("bought", "<b>: bought"))
    expect(page.locator(".dataset h2")).to_have_text("<i>sales.csv")
    expect(page.locator(".dataset td:nth-child(1)")).to_have_text(["price", "device", "<b>: bought"])
    expect(page.locator(".dataset td:nth-child(2)")).to_have_text(["number", "text", "text"])
    button(page, "Write the spec").click()
    expect(page.locator(".dataset .wrong")).to_contain_text("Choose one label")
    page.get_by_label("Use of <b>: bought").select_option("label")
    page.get_by_label("Use of device").select_option("nothing")
    button(page, "Write the spec").click()
    expect(page.locator("#verdict")).to_contain_text("Ready to run")
    assert 'features: ["price"]' in page.get_by_label("Spec, as YAML or JSON").input_value()

    page.go_back()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page.locator(".dataset")).to_be_hidden()
    expect(page.get_by_role("link", name="<i>sales.csv")).to_have_count(0)
