"""What was simulated, in plain words, out of the stored spec."""

import re
from collections.abc import Iterator, Mapping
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
    if looks := spec.get("looks"):
        yield "Looks at the results", _looks(looks, manifest, terms)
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


def _wait(steps: object, spec: Mapping[str, Any], terms: Terms) -> str:
    looks, text = spec.get("looks", {}), f"{amount(steps)} more {terms.steps}"
    if isinstance(steps, int | float) and {"every", "unit"} <= looks.keys():
        units = steps / looks["every"]
        return f"{text} ({brief(units)} {looks['unit'] if units == 1 else plural(looks['unit'])})"
    return text


def _looks(looks: Mapping[str, Any], manifest: Manifest, terms: Terms) -> str:
    sizes, unit = manifest.tables["curves"].keys["step"].sizes, unit_of(manifest)
    count = f"{'up to ' if sizes.min() < sizes.max() else ''}{sizes.max():,}"
    often = f"after every {amount(looks['every'])} {terms.steps}" if "every" in looks else "evenly spaced"
    often = f"after {amount(looks['steps'])} {terms.steps}, and at the end" if "steps" in looks else often
    return f"one each {unit} for {count} {plural(unit)}, {often}" if manifest.unit else f"{count}, {often}"


def arms(spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each entry's name, and what it gives."""
    entries = spec["bandit"].get("arms", [])
    for entry in entries[:MOST_ARMS]:
        count = entry.get("count", max((len(one) for one in entry.values() if isinstance(one, list)), default=1))
        count = 1 if entry["family"] == "discrete" and "count" not in entry else count
        gives = f"a draw from {entry['family']}, with {settings(entry, 'family', 'name', 'count', 'chance')}"
        if entry["family"] == "bernoulli":
            chance = percentage(entry["p"]) if isinstance(entry["p"], int | float) else amount(entry["p"])
            gives = f"{'an event' if is_lowest(spec) else 'a success'}, with a chance of {chance}"
        if "chance" in entry:
            gives += f"; but only {percentage(entry['chance'])} of the time, and otherwise 0"
        if re.search(r"\bt\b", gives):
            gives += ", where t counts from the start"
        name = entry.get("name", "one arm" if count == 1 else f"{amount(count)} arms")
        yield name if isinstance(name, str) else amount(name), gives
    if entries[MOST_ARMS:]:
        yield "…", f"{len(entries) - MOST_ARMS:,} more"
