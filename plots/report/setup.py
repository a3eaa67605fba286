"""What was simulated, in plain words, out of the stored spec."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from banditgrid.core.results.manifest import Manifest
from banditgrid.plots.report.numbers import amount, percentage, settings
from banditgrid.plots.text import brief, counted, plural
from banditgrid.plots.units import unit_of

MOST_ARMS = 20


class Terms(NamedTuple):
    """The words that fit an experiment."""

    design: str
    run: str
    steps: str
    lost: str
    """What regret counts."""
    is_rate: bool

    @classmethod
    def of(cls, spec: Mapping[str, Any], decides: bool) -> "Terms":
        arms = spec["bandit"].get("arms", [])
        is_rate = bool(arms) and all(entry["family"] == "bernoulli" for entry in arms)
        lost = [["reward lost", "successes lost"], ["extra loss", "extra events"]][is_lowest(spec)][is_rate]
        return (
            cls("design", "test", "participants", lost, is_rate)
            if decides
            else cls("agent", "run", "steps", lost, is_rate)
        )


def is_lowest(spec: Mapping[str, Any]) -> bool:
    return bool(spec["bandit"].get("best") == "lowest")


def facts(spec: Mapping[str, Any], manifest: Manifest, terms: Terms) -> Iterator[tuple[str, str]]:
    bandit, feedback = spec["bandit"], spec["feedback"]
    yield "Length", f"{amount(spec['steps'])} {terms.steps}, each given one arm"
    if data := bandit.get("data"):
        yield "Data", _table(data)
    if context := bandit.get("context"):
        drawn = f"{context['family']}, with {settings(context, 'family', 'size')}"
        yield "Context", f"features of size {amount(context['size'])}, drawn at each step from {drawn}"
    if looks := spec.get("looks"):
        yield "Reading the results", _looks(looks, manifest, terms)
    if feedback.get("batch", 1) != 1:
        yield "Updates", f"results come in batches of {amount(feedback['batch'])}"
    if feedback.get("delay"):
        yield "Late results", f"a result is known only after {_wait(feedback['delay'], spec, terms)}"
    if feedback.get("lag"):
        wait = _wait(feedback["lag"], spec, terms)
        yield (
            "Late results",
            f"a success shows after a random wait, of {wait} on average, and looks like a failure until then",
        )
    if is_lowest(spec):
        yield "Goal", "the lowest result is the best"
    if terms.design == "design":
        control = bandit.get("control", 0)
        yield (
            "Control",
            control if isinstance(control, str) else f"arm {control}, counting from 0" if control else "the first arm",
        )
    if drift := bandit.get("drift"):
        yield "Drift", f"each arm's mean wanders, by about {amount(drift['std'])} a step"
    if turnover := bandit.get("turnover"):
        yield "Turnover", f"after {percentage(turnover)} of the steps, one arm is replaced by a new one"
    if changes := bandit.get("changes"):
        yield "Changes", f"other arms take over at steps {amount([change['at'] for change in changes])}"
    for axis, values in manifest.grid.axes.items():
        span = f"{len(values):,} values from {amount(values.min().item())} to {amount(values.max().item())}"
        yield f"Values tried for {axis}", ", ".join(map(amount, values.tolist())) if len(values) <= 12 else span
    if manifest.exact:
        yield "Method", "exact expected values, with no sampling error"
    else:
        runs = f"{'up to ' if manifest.precision else ''}{counted(spec['runs'], 'simulated ' + terms.run)}"
        yield "Method", f"{runs} of each {terms.design} in each scenario (seed {spec['seed']})"


def _table(data: Mapping[str, Any]) -> str:
    if "label" in data:
        return f"each step is a row of dataset {data['id'][:12]}; picking its “{data['label']}” pays 1, and any other 0"
    return (
        f"the log in dataset {data['id'][:12]}; rows are passed over until one's “{data['arm']}” is the agent's pick, "
        f"which then pays that row's “{data['reward']}”"
    )


def _wait(steps: object, spec: Mapping[str, Any], terms: Terms) -> str:
    looks, text = spec.get("looks", {}), f"{amount(steps)} more {terms.steps}"
    if isinstance(steps, int | float) and {"every", "unit"} <= looks.keys():
        units = steps / looks["every"]
        return f"{text} ({brief(units)} {looks['unit'] if units == 1 else plural(looks['unit'])})"
    return text


def _looks(looks: Mapping[str, Any], manifest: Manifest, terms: Terms) -> str:
    sizes, unit = manifest.tables["curves"].keys["step"].sizes, unit_of(manifest)
    most = "up to " if sizes.min() < sizes.max() else ""
    often = f"after every {amount(looks['every'])} {terms.steps}" if "every" in looks else "evenly spaced"
    often = f"after {amount(looks['steps'])} {terms.steps}, and at the end" if "steps" in looks else often
    return f"{most}{counted(sizes.max(), 'look')}{f', one each {unit}' if manifest.unit else ''}, {often}"


def arms(spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The name of each arm, or of each set of arms that are alike, and what it gives."""
    found = list(islice((arm for entry in spec["bandit"].get("arms", []) for arm in _elements(entry)), MOST_ARMS + 1))
    are_single = all(arm.get("count", 1) == 1 for arm in found)
    for number, arm in enumerate(found[:MOST_ARMS]):
        gives = f"a draw from {arm['family']}, with {settings(arm, 'family', 'name', 'count', 'chance')}"
        if arm["family"] == "bernoulli":
            chance = percentage(arm["p"]) if isinstance(arm["p"], int | float) else amount(arm["p"])
            gives = f"{'an event' if is_lowest(spec) else 'a success'}, with a chance of {chance}"
        if "chance" in arm:
            gives += f"; but only {percentage(arm['chance'])} of the time, and otherwise 0"
        if re.search(r"\bt\b", gives):
            gives += ", where t counts from the start"
        name = arm.get("name", f"arm {number}" if are_single else f"{amount(arm.get('count', 1))} of this kind")
        yield name if isinstance(name, str) else ", ".join(name[:MOST_ARMS]) + ", …" * (len(name) > MOST_ARMS), gives
    if found[MOST_ARMS:]:
        yield "…", "and more"


def _elements(entry: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """An entry whose lists make one arm for each element, as those arms."""
    lists = {key: value for key, value in entry.items() if isinstance(value, list)}
    if "count" in entry or entry["family"] == "discrete" or not lists:
        yield entry
    else:
        yield from ({**entry, **dict(zip(lists, values, strict=True))} for values in zip(*lists.values(), strict=True))
