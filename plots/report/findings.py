"""An experiment's summary as scenarios and designs."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from banditgrid.core.spec.domains import Bools, Ints
from banditgrid.plots.cells import AGENT, Cells, firsts, spread
from banditgrid.plots.reading import Columns, Reading, metric_columns, metrics_of
from banditgrid.plots.report.designs import rule_of
from banditgrid.plots.report.numbers import MeanAndInterval
from banditgrid.plots.report.setup import is_lowest
from banditgrid.plots.selecting import selection
from banditgrid.plots.theory import highest_gaps
from banditgrid.plots.view import View
from banditgrid.store.reading.results import Results

MOST_SCENARIOS = 6
MOST_ROWS = 30  # in one scenario

_MEASURES = ("stopped", "correct", "wrong", "size", "size_p50", "size_p95", "lift_bias", "regret", "regret_p95")
_MEASURES_OF_GAMES = ("optimal", "average_reward", "identified")
_RANKED = ("correct", "wrong", "size")
_STOP_THEMSELVES = ("lucb", "sequential_halving", "successive_rejects")


@dataclass(frozen=True)
class Row:
    """One design in one scenario."""

    agent: int
    design: str
    scenario: str
    measures: dict[str, MeanAndInterval]
    """With `difference`, of its `measure` from the baseline's, if it has one."""

    def __getitem__(self, name: str) -> MeanAndInterval:
        return self.measures[name]


class Scenario(NamedTuple):
    """One state of the world: a value of each axis that is not an agent's own."""

    label: str
    is_null: bool
    """No arm is better than another."""
    rows: list[Row]
    designs: int
    """With those that `rows` leave out."""

    @property
    def loses_nothing(self) -> bool:
        return all("regret" in row.measures and row["regret"].value == 0 for row in self.rows)


class Findings:
    def __init__(self, results: Results, view: View) -> None:
        self._results, known = results, metrics_of(results.manifest, "summary")
        self.measure = "average_reward" if results.manifest.log else "regret"
        """What designs are ranked by."""
        self.highest = self.measure != "regret" and not is_lowest(results.experiment.spec)
        self._metrics = [known[name] for name in (*_MEASURES, *_MEASURES_OF_GAMES) if name in known]
        names = [name for metric in self._metrics for name in metric_columns(metric)]
        self._reading = Reading.of(
            results, "summary", results.select("summary", among=selection(results, view)[0].numbers), names
        )
        self.cells = cells = self._reading.cells

        outside = json.dumps([results.experiment.spec.get(key) for key in ("steps", "looks", "bandit", "feedback")])
        self._world = [axis for axis in cells.manifest.grid.axes if re.search(rf"\${re.escape(axis)}\b", outside)]
        self._own = [axis for axis in cells.manifest.grid.axes if axis not in self._world]
        self._scenario = cells.groups(self._world)
        self.count = int(self._scenario.max()) + 1
        is_null = self._have_equal_arms()
        shown = spread(self.count, MOST_SCENARIOS)
        if is_null.any() and not is_null[shown].any():
            shown = np.union1d(spread(self.count, MOST_SCENARIOS - 1), [is_null.argmax()])
        self.scenarios = [self._one(np.flatnonzero(self._scenario == one), bool(is_null[one])) for one in shown]

    @property
    def fewest_runs(self) -> float:
        """NaN for exact results."""
        return float(self._reading.columns["runs"].min())

    def stopping(self) -> set[int]:
        """The agents that have a rule, their own or their policy's. A plug-in's shows only if it has ended a run."""
        agents = enumerate(self._results.experiment.spec["agents"])
        ruled = [number for number, agent in agents if rule_of(agent) or agent["policy"] in _STOP_THEMSELVES]
        stopping = (self._reading.columns["stopped"] > 0) | np.isin(self.cells.column(AGENT), ruled)
        return set(self.cells.column(AGENT)[stopping].tolist())

    def overall(self) -> list[tuple[str, float]]:
        """Each design's regret, averaged over the scenarios, least first; nothing unless each design has them all."""
        designs = self.cells.groups([AGENT, *self._own])
        if self.measure != "regret" or (np.bincount(designs) != self.count).any():
            return []
        means = np.bincount(designs, self._reading.columns["regret"]) / self.count
        ends = firsts(designs)[[means.argmin(), means.argmax()]]
        return list(zip(self._designs(self.cells[ends]), [means.min(), means.max()], strict=True))

    def _have_equal_arms(self) -> Bools:
        """For each scenario. A design also has no regret if there is one arm, or if it never tries a worse one."""
        cells, scenario, manifest = self.cells, self._scenario, self._results.manifest
        lost = self._reading.columns.get("regret", np.ones(len(cells))) != 0
        may_be = (np.bincount(scenario, lost | (manifest.arms(cells.numbers) < 2)) == 0)[scenario]
        if not may_be.any():
            return np.zeros(self.count, bool)
        if (gaps := highest_gaps(cells, self._results.experiment.spec["bandit"])) is not None:
            return np.asarray(np.bincount(scenario, may_be & (gaps == 0)) > 0)
        for piece in self._results.select("arms", None, ["share==0"], cells.numbers[may_be]):
            may_be[cells.numbers.searchsorted(np.asarray(piece["row"]) // manifest.tables["arms"].rows_per_cell)] = (
                False
            )
        return np.asarray(np.bincount(scenario, may_be) > 0)  # some design has tried every arm, and lost nothing

    def _designs(self, cells: Cells) -> list[str]:
        labels = zip(cells.labels([AGENT]), cells.labels(self._own), strict=True)
        return [f"{agent} ({own})" if own else agent for agent, own in labels]

    def _one(self, places: Ints, is_null: bool) -> Scenario:
        ranked = [
            self._reading.columns[name][places] for name in (*_RANKED, self.measure) if name in self._reading.columns
        ]
        extremes = [pick(column) for column in ranked for pick in (np.argmin, np.argmax)]
        reading = self._reading[places[np.union1d(spread(len(places), MOST_ROWS), extremes)]]
        cells, label = reading.cells, reading.cells.labels(self._world, [0])[0]
        columns = {metric.name: _estimates(reading.estimate(metric), metric.is_share) for metric in self._metrics}
        rows = [
            Row(agent, design, label, {name: column[place] for name, column in columns.items()})
            for place, (agent, design) in enumerate(
                zip(cells.column(AGENT).tolist(), self._designs(cells), strict=True)
            )
        ]
        for place, difference in self._differences(cells):
            rows[place].measures["difference"] = difference
        return Scenario(label, is_null, rows, len(places))

    def _differences(self, cells: Cells) -> Iterator[tuple[int, MeanAndInterval]]:
        manifest = self._results.manifest
        for piece in (
            self._results.select("comparison", None, [f"metric=={self.measure}"], cells.numbers)
            if manifest.baseline
            else ()
        ):
            columns = {name: np.asarray(piece[name]) for name in ("row", "difference", "low", "high")}
            places = cells.numbers.searchsorted(columns.pop("row") // len(manifest.compared))
            value = {"value": columns.pop("difference")}
            yield from zip(
                places.tolist(), _estimates(value if manifest.exact else value | columns, False), strict=True
            )


def _estimates(columns: Columns, is_share: bool) -> list[MeanAndInterval]:
    found = map(MeanAndInterval, *(column.tolist() for column in columns.values()))
    return [one._replace(scale=100, suffix="%") if is_share else one for one in found]


def leaders(rows: Sequence[Row], measure: str, highest: bool = False) -> list[Row]:
    """The best row, and those that the runs cannot tell from it."""
    known = [(-row[measure] if highest else row[measure], row) for row in rows if not math.isnan(row[measure].value)]
    known.sort(key=lambda pair: pair[0].value)
    return [row for estimate, row in known if estimate.ends[0] <= known[0][0].ends[1]]


def listed(phrases: Iterable[str]) -> Markup:
    *others, last = phrases
    return Markup(" and ").join([Markup(", ").join(others), last] if others else [last])
