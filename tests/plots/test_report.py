"""The report says what the numbers say, and nothing that a name tells it to."""

import html
import re
from html.parser import HTMLParser

import pytest

from banditgrid.plots.report.designs import described
from banditgrid.plots.report.numbers import MeanAndInterval
from banditgrid.plots.report.page import report
from tests.plots.support import SURE, TRIAL, TRIANGLES, agent, coins


def words(page):
    body = re.sub(r"<(style|svg).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]+>", "", re.sub("</(td|th|dt|dd)>", " ", body))).split())


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


@pytest.fixture(scope="module")
def trial(results):
    return words(report(results(TRIAL)))


@pytest.mark.parametrize(
    "sentence",
    [
        # Wilson's interval for none of 400 runs reaches 1.96² / (400 + 1.96²), which is 0.95%.
        "When no arm is better (p = 0), a winner is named all the same by rash in 100.0% (99.0 to 100.0) of tests, "
        "by sound in 0% (0 to 1.0) and by never in 0% (0 to 1.0). For rash that is more than the customary 5%",
        "The quickest are rash and sound, at 1 day on average.",
        "Reading the results 5 looks, one each day, after every 100 participants",
        "old a success, with a chance of 0% new a success, with a chance of p",
        "An arm wins once its chance of being the best passes 99.9%.",
        "p = 0. No arm is better, yet it names a winner in 100.0% (99.0 to 100.0) of tests",
        "p = 1. It finds the right winner in 0% (0 to 1.0) of tests and a wrong one in 0% (0 to 1.0). "
        "A typical test takes 5 days, and so does a slow one.",
    ],
)
def test_a_trial_is_told_in_sentences(trial, sentence):
    assert sentence in trial


def test_the_loss_and_its_difference_from_the_baseline_are_told(trial):
    lost, less = re.search(r"on the way: ([\d.]+) \(.*?It loses (\d+) \(.*?\) less than never", trial).groups()
    assert (float(lost), float(less)) == pytest.approx((50, 200), rel=0.03)


def test_a_missing_false_positive_rate_and_low_power_are_pointed_out(results):
    text = words(report(results(TRIAL), "never", ["p==1"]))
    assert "The false-positive rate is not known" in text and "short of the customary 80%" in text
    assert "This report covers only: never, p==1." in text


def test_a_policy_that_stops_by_itself_is_told_as_one_that_names_winners(results):
    arms = [{"family": "bernoulli", "p": [0, 1]}]
    spec = {"runs": 400, "steps": 20, "bandit": {"arms": arms}, "agents": [{"policy": "sequential_halving"}]}
    text = words(report(results(spec)))
    assert "It finds the right winner in 100.0% (99.0 to 100.0) of tests" in text
    assert "rule for stopping" not in text


def test_a_plug_ins_own_parameters_do_not_pass_for_the_keys_of_a_trial():
    agent = {"policy": "mine", "stop": 5, "floor": 3, "power": 2}
    assert described(agent, is_trial=False) == "It follows the policy mine."


def test_other_experiments_get_a_report(results):
    text = words(report(results(SURE)))
    assert "hopeful loses the least (successes lost: 1), and stuck the most (10)." in text
    assert "Fewer than 100 runs were simulated" in text
    assert "10 (in all runs, which may be too few)" in text


@pytest.mark.parametrize(
    ("p", "first", "equal"),
    [
        ([1], True, False),
        ([1, 0], True, False),
        ([1, 1], True, True),
        ([1, "0 * t"], True, False),
        ([1, "1 + 0 * t"], False, True),
    ],
)
def test_no_regret_does_not_make_arms_equal(results, p, first, equal):
    """With ties to the first arm, the agent never leaves it. Otherwise its high guess makes it try both."""
    text = words(report(results(coins(p, agent("sure", ties="first", initial=0 if first else 2)))))
    assert "nothing is lost" in text and ("no arm is better" in text) == equal


def test_a_large_grid_is_cut_short_and_says_so(results):
    page = report(results(TRIANGLES))
    assert "These are 6 of the 36 scenarios." in words(page)
    means = results(TRIANGLES).read("summary").read_pandas().groupby("guess").regret.mean()
    assert f"greedy (guess = {means.idxmin():g}) loses the least (successes lost: {means.min():.3g})" in words(page)
    assert 'class="interval"' not in page


def test_the_extremes_of_many_designs_are_among_those_shown(results):
    swept = TRIAL["agents"][0] | {"stop": {"rule": "posterior", "superiority": "$s"}}
    grid = {"p": [0], "s": [1, 0.1, *(1 - 1e-6 * step for step in range(1, 90))]}
    text = words(report(results(TRIAL | {"grid": grid, "agents": [swept, TRIAL["agents"][2]]})))
    assert "in between 0% (0 to 1.0) and 100.0% (99.0 to 100.0) of tests" in text
    assert "of 92, with the best and the worst among them" in text


def test_names_stay_text_and_the_page_needs_nothing_else(results):
    name = '</style><script>a</script>"><img src=x>{{1}}'
    arms = [TRIAL["bandit"]["arms"][0] | {"name": [name[:30], "b"]}]
    agents = [TRIAL["agents"][0] | {"name": name}, TRIAL["agents"][2]]
    looks = {"every": 100, "unit": name[:40]}
    page = report(results(TRIAL | {"name": name, "bandit": {"arms": arms}, "agents": agents, "looks": looks}))
    found = tags(page)
    assert [tag for tag, _ in found].count("svg") == 3
    assert not {"script", "img", "link"} & {tag for tag, _ in found}
    assert not any({"src", "href", "xlink:href"} & attributes.keys() for _, attributes in found)
    assert f"Each design {name} It splits" in words(page)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (MeanAndInterval(0.04837, 0.0451, 0.0519, 100, "%"), "4.8% (4.5 to 5.2)"),
        (MeanAndInterval(1234.56, 1180.2, 1301.9), "1,235 (1,180 to 1,302)"),
        (MeanAndInterval(2450.01, 2449.98, 2450.03), "2,450 (± 0.03)"),
        (MeanAndInterval(3e-12, 2e-12, 4e-12), "3e-12 (2e-12 to 4e-12)"),
        (-MeanAndInterval(-17.8, -19.0, -16.1), "18 (16 to 19)"),
        (MeanAndInterval(28), "28"),
    ],
)
def test_a_number_has_the_digits_that_its_interval_leaves(estimate, text):
    assert words(estimate.__html__()) == text


def test_a_policy_that_can_stop_is_not_said_to_lack_a_rule_when_it_never_did(results):
    text = words(report(results(coins([0.5, 0.5], {"policy": "lucb", "delta": 1e-9}))))
    assert "rule for stopping" not in text
