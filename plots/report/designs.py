"""What an agent does, in plain words. It reads the stored spec, in which any number may be an expression."""

from collections.abc import Iterator, Mapping
from typing import Any

from banditgrid.core.spec.trial import SHARE_KEYS
from banditgrid.plots.report.numbers import amount, percentage

_THOMPSON = "favours each arm by the chance that it is the best, given the results so far (Thompson sampling)"
_POLICIES = {
    "uniform": "splits at random among the arms, whatever the results so far",
    "greedy": "always picks the arm with the best results so far",
    "epsilon_greedy": "mostly picks the arm with the best results so far",
    "explore_then_commit": "tries each arm for a while, and then keeps to the one that did best",
    "thompson": _THOMPSON,
    "gaussian_thompson": _THOMPSON,
    **dict.fromkeys(
        ["softmax", "gradient", "exp3", "tsallis_inf"], "picks arms at random, with better odds for those that did well"
    ),
    **dict.fromkeys(
        ["ucb", "ucb_tuned", "ucb_v", "kl_ucb", "bayes_ucb", "imed", "moss"],
        "picks the arm that could plausibly be the best",
    ),
    **dict.fromkeys(["gittins", "bayes_optimal"], "weighs what an arm pays now against what trying it would teach"),
    **dict.fromkeys(["top_two", "lucb"], "tests the leading arm against its closest rival"),
    "track_and_stop": "splits among the arms so as to prove one the best soonest",
    **dict.fromkeys(["sequential_halving", "successive_rejects"], "drops the worst arms in rounds, until one is left"),
}
_BOUNDS = {
    "final": "once, at the end",
    "naive": "at every look, with no allowance for the repeated testing (peeking)",
    "obrien_fleming": "at every look, against a bar that starts high and falls (O'Brien and Fleming's)",
    "pocock": "at every look, against a raised bar that stays about level (Pocock's)",
    "always_valid": "at every look, against a bar that holds however often one looks",
}


def described(agent: Mapping[str, Any], is_trial: bool) -> str:
    """Without `looks`, a key of a trial's shares can only be a plug-in's own parameter."""
    keys = {key: value for key, value in agent.items() if is_trial or key not in SHARE_KEYS}
    return " ".join([*_allocation(keys), *_stopping(rule_of(agent))])


def rule_of(agent: Mapping[str, Any]) -> Mapping[str, Any]:
    """Empty if it has none. A plug-in may have a parameter of its own that is named `stop`."""
    return stop if isinstance(stop := agent.get("stop"), Mapping) and "rule" in stop else {}


def _allocation(agent: Mapping[str, Any]) -> Iterator[str]:
    yield f"It {_POLICIES.get(agent['policy'], 'follows the policy ' + agent['policy'])}."
    if agent.get("power", 1) != 1:
        yield f"Each share is raised to the power {amount(agent['power'])}; below 1, that evens the split."
    if burn_in := agent.get("burn_in"):
        yield f"It splits the first {amount(burn_in)} evenly."
    if epsilon := agent.get("epsilon"):
        yield f"It gives {percentage(epsilon)} of its picks to any arm{' at first' if agent.get('decay') else ''}."
    if share := agent.get("control_share"):
        yield f"The control gets {'a share by the square-root rule' if share == 'sqrt' else percentage(share)}."
    limits = [
        f"{side} than {percentage(agent[key])}" for key, side in [("floor", "less"), ("cap", "more")] if agent.get(key)
    ]
    if limits:
        yield f"No {'other ' if share else ''}arm in play gets {' or '.join(limits)}."


def _stopping(stop: Mapping[str, Any]) -> Iterator[str]:
    match stop.get("rule"):
        case "z_test":
            test = f"{'one' if stop['sides'] == 1 else 'two'}-sided at the {percentage(stop['alpha'])} level"
            yield f"It tests each arm against the control, {test}, {_BOUNDS[stop['bounds']]}."
            if "futility" in stop:
                yield f"It gives up on an arm whose z-score falls below {amount(stop['futility'])}."
        case "posterior":
            yield from _thresholds(stop)
        case "glr":
            risk = percentage(stop["delta"])
            yield f"It stops once the leader is so far ahead that it should be wrong at most {risk} of the time."


def _thresholds(stop: Mapping[str, Any]) -> Iterator[str]:
    goal = "beating the control" if stop["against"] == "control" else "being the best"
    if "superiority" in stop:
        yield f"An arm wins once its chance of {goal} passes {percentage(stop['superiority'])}."
    if "inferiority" in stop:
        yield f"An arm is dropped once its chance of {goal} falls below {percentage(stop['inferiority'])}."
    if "loss" in stop:
        yield f"The leader wins once choosing it is expected to cost less than {amount(stop['loss'])}."
    if rule := stop.get("futility"):
        sure, gain = percentage(rule["probability"]), amount(rule["difference"])
        yield f"It gives up on an arm that is {sure} sure to gain less than {gain} on the control."
    if rule := stop.get("equivalence"):
        sure, gap = percentage(rule["probability"]), amount(rule["difference"])
        yield f"It stops with no winner once it is {sure} sure that all arms lie within {gap}."
