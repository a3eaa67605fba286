"""From an example to a running experiment."""

import re

import yaml
from playwright.sync_api import expect

from banditgrid import examples
from banditgrid.core.spec.family import families
from banditgrid.core.spec.register import policies
from tests.page.support import agents, button, column, expect_status, run, write
from tests.plots.support import SURE, SWEEP, TRIANGLES, coins


def test_an_example_comes_with_its_cost(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    verdict = page.locator("#verdict")
    expect(verdict).to_contain_text("Pulls6 million")  # the testbed: 3 cells x 2,000 runs x 1,000 steps
    page.get_by_label("Start from").select_option("pairs-greedy")
    expect(verdict).to_contain_text("Cells48,510")
    expect(verdict).to_contain_text("method: exact solves this spec")
    expect(visit(page.url).locator("#verdict")).to_contain_text("Cells48,510")


def test_no_draft_is_lost_to_an_example_or_the_form(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    editor = write(page, "name: Mine")
    page.get_by_label("Start from").select_option("testbed")
    expect(editor).to_have_value(examples.text("testbed"))
    editor.press("#")
    button(page, "Write the spec").click()
    expect(page.locator("optgroup[label='Your drafts'] option")).to_have_count(3)
    page.go_back()
    page.go_back()
    expect(editor).to_have_value("name: Mine")
    page.get_by_label("Start from").select_option("draft=1")
    expect(editor).to_have_value(re.compile("Sutton"))
    page.get_by_label("Start from").select_option("Draft 1: Mine")
    expect(editor).to_have_value("name: Mine")


def test_the_help_explains_policies_families_and_keys(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    editor = write(page, "agents: [{policy: ucb")
    editor.press("End")
    expect(page.locator(".meaning")).to_contain_text("ucb Untried arms first")
    page.get_by_text("Help: the keys").click()
    for group, names in {"Policies": policies(), "Families of arms": families()}.items():
        section = page.locator(".topics section", has=page.get_by_role("heading", name=group))
        expect(section.locator("summary")).to_have_text(list(names))
    page.get_by_label("Search the help").fill("obrien")
    expect(page.locator(".topics summary")).to_have_text(["z_test"])
    expect(page.locator(".topics li")).to_contain_text(["By default final."])


def test_faults_are_marked_where_they_are_and_a_draft_is_kept(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    text = "runs: 40\nsteps: 5\nbandit:\n  arms: [{family: bernoulli, p: [0.5, 1.5]}]\nagents: [{policy: greedy}]\n"
    editor = write(page, text)
    expect(page.locator(".mirror mark")).to_have_text("1.5")
    expect(page.locator(".problems")).to_contain_text("/bandit/arms/0/p/1")
    button(page, "Line 4").click()
    page.keyboard.type("0.7")
    expect(page.locator("#verdict")).to_contain_text("Ready to run")
    expect(page.locator(".mirror mark")).to_have_count(0)

    page.reload()
    expect(editor).to_have_value(text.replace("1.5", "0.7"))
    editor.fill(text.replace("steps: 5", "steps: 5: 6"))
    expect(page.locator(".mirror .faulty")).to_have_text("steps: 5: 6")
    editor.fill(text.replace("steps: 5", "steps:5"))
    expect(page.locator(".mirror .faulty")).to_have_text("steps:5")
    expect(page.locator(".problems")).to_contain_text("put a space after the colon")


def test_a_bad_spec_is_not_run(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    run(page, SURE | {"name": "never run", "<b>runs</b>": 1})
    expect(page.locator(".problems")).to_contain_text("unknown key '<b>runs</b>'")
    assert "never run" not in embedded_api.http.get("/v1/experiments").text


def test_a_copy_is_the_text_that_was_submitted_and_is_submitted_once(visit, embedded_api):
    text = "# why\nname: Once\nruns: 40\nsteps: 10\nbandit: {arms: [{family: bernoulli, p: [0, 1]}]}\n"
    text += "agents: [{policy: epsilon_greedy, epsilon: 0}]\n"
    page = visit(embedded_api.url + "/")
    editor = write(page, text)
    editor.evaluate("""async (input) => {
      while (input.isConnected) {
        input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true }));
        await new Promise((resolve) => setTimeout(resolve));
      }
    }""")
    expect_status(page, "succeeded")
    (only,) = [one for one in embedded_api.http.get("/v1/experiments").json()["items"] if one["name"] == "Once"]
    page.get_by_role("link", name="Edit a copy").click()
    expect(editor).to_have_value(text)
    expect(page.locator(".origin")).to_contain_text(f"seed: {only['spec']['seed']}")

    page.get_by_role("link", name="Experiments").click()
    expect(page.locator("tr", has_text=only["id"]).locator(".size")).to_contain_text("kB")


def test_five_numbers_lead_to_a_report(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    expect(page.locator("#verdict")).to_contain_text("Ready to run")
    for label, number in {"Baseline": 80, "Variants": 3, "Smallest lift": 50, "Visitors": 300, "Days": 4}.items():
        page.get_by_label(label).fill(str(number))
    button(page, "Write the spec").click()
    assert "past 100%" in page.get_by_label("Smallest lift").evaluate("input => input.validationMessage")
    page.get_by_label("Baseline").fill("7")
    button(page, "Write the spec").click()
    expect(page.locator("#verdict")).to_contain_text("Cells6")

    editor = page.get_by_label("Spec, as YAML or JSON")
    spec = yaml.safe_load(editor.input_value())
    assert (spec["steps"], spec["looks"]["every"], spec["grid"]) == (1200, 300, {"lift": [0, 0.5]})
    assert [arm["p"] for arm in spec["bandit"]["arms"]] == [0.07, "0.07 * (1 + $lift)", 0.07]
    run(page, spec | {"runs": 64})
    expect(page.locator(".plot")).to_contain_text("Days until the stop")
    expect(agents(page)).to_have_text([name for name in ("fixed test", "sequential test", "bandit") for _ in range(2)])
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Report").click()
    expect(opened.value.get_by_role("heading", name="lift = 0: no arm is better")).to_be_visible()


def test_the_exact_method(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    run(page, TRIANGLES | {"steps": 1})
    expect(page.locator(".facts")).to_contain_text("72 cells · solved exactly")
    assert column(page, "reward")[:3] == ["0.15", "0.15", "0.2"]
    expect(page.locator(".kinds label")).to_have_text(["Learning curves", "Heat map", "Parameter study"])


def test_runs_until_precise(visit, embedded_api):
    page = visit(embedded_api.url + "/")
    run(page, SWEEP | {"runs": 10**6, "precision": {"metric": "regret", "se": 1}})  # regret is at most 3 here
    assert column(page, "runs") == ["1,024"] * 3
    page.get_by_text("Parameter study").click()
    page.locator("[name=metric]").select_option("Runs used")
    expect(page.locator(".plot .role-axis-title")).to_have_text(["epsilon", "Runs used"])


def test_a_formula_and_one_that_fails(visit, embedded_api):
    spec = coins([0, 1], {"policy": "index", "formula": "sqrt(mean + c)", "params": {"c": "$c"}}, grid={"c": [1]})
    page = visit(embedded_api.url + "/")
    run(page, spec)
    assert column(page, "regret") == ["1 ± ?"]  # each arm once, and then the one that paid
    page.get_by_role("link", name="New experiment").click()
    run(page, spec | {"grid": {"c": [-2]}})
    expect_status(page, "failed")
    expect(page.locator(".failure")).to_contain_text("gave NaN")
