"""The rounds of a search: the spec's grid, finer values between its own, and a confirmation with another seed."""

import math
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

import pandas as pd

from banditgrid.client.backend import Backend
from banditgrid.client.experiment import Experiment
from banditgrid.client.tuning.goals import Goal, Line, Point
from banditgrid.client.tuning.parts import Cell, Part
from banditgrid.core.errors import BanditgridError, QueryError, SpecError
from banditgrid.core.names import nearest
from banditgrid.core.results.outcomes import OUTCOMES
from banditgrid.core.spec.axes import typed

_SEEDS = 2**53
_NUMBERS_IN_A_SPEC = 20_000  # keep it well within the limit on its bytes
_FINEST = 1e-3  # of the least gap between the spec's values
_SHARES = {outcome.source for outcome in OUTCOMES.values() if outcome.is_share}

Wanted = Mapping[str, Sequence[Cell]]
"""By agent."""


class Search:
    """All rounds but the last share a seed, so that noise hardly differs between neighbouring values."""

    def __init__(self, backend: Backend, parts: Sequence[Part], goal: Goal, progress: bool) -> None:
        self._backend, self._goal, self._progress = backend, goal, progress
        self._parts = {part.agent: part for part in parts}
        self._over, self._spec = parts[0].axes[-1], parts[0].rest
        seed = self._spec.get("seed")
        self._seed = secrets.randbelow(_SEEDS) if seed is None else int(seed)
        self._experiments: list[Experiment] = []
        self._checked: set[str] = set()
        self._lines: dict[tuple[str, Cell], Line] = {}
        for part in parts:
            unit = self._unit(part)
            self._lines |= {(part.agent, cell[:-1]): Line([], unit) for cell in part.cells}

    def run(self) -> pd.DataFrame:
        wanted: Wanted = {agent: part.cells for agent, part in self._parts.items()}
        with self._cleaning_up():
            while wanted:
                self._try(wanted)
                wanted = self._next()
            return self._confirmed()

    def _unit(self, part: Part) -> float:
        """The finest that the spec takes: an axis may count steps or arms, or be multiplied into such a count."""
        values = sorted({cell[-1] for cell in part.cells})
        if len(values) < 2:
            raise QueryError(f"the axis {self._over!r} needs at least two values, which give the range to search")
        gap = min(*(high - low for low, high in pairwise(values)), *(abs(value) for value in values if value))
        fine = 10.0 ** math.floor(math.log10(gap * _FINEST))
        denominator = math.lcm(*(typed(value).denominator for value in values))
        common = math.gcd(*(int(typed(value) * denominator) for value in values)) / denominator
        *others, lowest = min(part.cells, key=lambda cell: cell[-1])
        for unit in sorted({min(fine, 1), 1} if common >= 1 else {fine}):
            with suppress(SpecError):
                self._backend.estimate(part.spec([(*others, Line([], unit).rounded(lowest + unit))]))
                return unit
        return common

    def _try(self, wanted: Wanted) -> None:
        metric = self._goal.metric
        found = self._play(wanted, f"tuning {self._over}", self._seed, filtered=True)
        for agent, cells in wanted.items():
            for cell in cells:
                row = found.get((agent, cell), {})
                error = row.get(f"{metric}_se", 0)
                point = Point(cell[-1], row.get(metric, math.nan), 0 if math.isnan(error) else error)
                self._lines[agent, cell[:-1]].points.append(point)
        self._lines = {key: line for key, line in self._lines.items() if line.measured}
        if not self._lines:
            raise QueryError(f"no cell that passes the filters has a value of {metric}")
        for line in self._lines.values():
            line.points.sort()

    def _next(self) -> Wanted:
        wanted: dict[str, list[Cell]] = {}
        for (agent, others), line in self._lines.items():
            for value in self._goal.next_values(line):
                wanted.setdefault(agent, []).append((*others, value))
        return wanted

    def _confirmed(self) -> pd.DataFrame:
        metric, seed = self._goal.metric, (self._seed + 1) % _SEEDS
        runs_of_share = self._spec.get("runs") if metric in _SHARES and self._spec.get("method") != "exact" else None
        wanted: dict[str, list[Cell]] = {}
        notes = {}
        for (agent, others), line in self._lines.items():
            answer = self._goal.answer(line, runs_of_share)
            wanted.setdefault(agent, []).append(cell := (*others, answer.value))
            notes[agent, cell] = "; ".join(answer.notes)
        found = self._play(wanted, f"confirming {self._over}", seed, filtered=False)
        rows = pd.DataFrame([found[key] | {"note": note} for key, note in notes.items()])
        axes = [axis for axis in self._spec["grid"] if axis != self._over]
        order = ["agent", *axes, self._over, "runs", metric, f"{metric}_se", "note"]
        rows = rows[[column for column in order if column in rows]]
        rows.attrs = {"experiments": [one.id for one in self._experiments], "seed": seed}
        return rows

    def _play(self, wanted: Wanted, label: str, seed: int, filtered: bool) -> dict[tuple[str, Cell], dict[Any, Any]]:
        """Each cell's row of the summary. All the experiments of a round run at once."""
        name = f"{self._spec['name'][:100]}: {label}" if self._spec.get("name") else label
        started = [
            (part, self._start(part, part.spec(some, name=name, seed=seed)))
            for part in map(self._parts.__getitem__, wanted)
            for some in _batches(wanted[part.agent], _NUMBERS_IN_A_SPEC // len(part.axes))
        ]
        return {
            (part.agent, tuple(row[axis] for axis in part.axes)): row
            for part, experiment in started
            for row in experiment.summary(filters=part.filters if filtered else ()).to_dict("records")
        }

    def _start(self, part: Part, spec: Mapping[str, Any]) -> Experiment:
        experiment = Experiment(self._backend, self._backend.submit(spec, None), self._progress)
        self._experiments.append(experiment)
        if part.agent not in self._checked:
            self._checked.add(part.agent)
            self._check_metric(part, experiment)
        return experiment

    def _check_metric(self, part: Part, experiment: Experiment) -> None:
        """At once, and not when the first round is over."""
        schema = experiment.to_arrow(filters=part.filters, partial=True).schema
        kinds = {field.name: (field.metadata or {}).get(b"banditgrid.kind") for field in schema}
        metrics = [name for name, kind in kinds.items() if kind in (b"mean", b"proportion", b"percentile")]
        if (metric := self._goal.metric) not in metrics:
            remedy = nearest(metric, metrics, what="metrics")
            raise QueryError(f"the agent {part.agent!r} has no metric {metric[:80]!r}; {remedy}")

    @contextmanager
    def _cleaning_up(self) -> Iterator[None]:
        """A search cannot be resumed, so one that is cut short leaves no work behind."""
        try:
            yield
        except BaseException as error:
            with suppress(BanditgridError):
                for experiment in self._experiments:
                    experiment.delete() if isinstance(error, QueryError) else experiment.cancel()
            raise


def _batches(cells: Sequence[Cell], size: int) -> Iterator[Sequence[Cell]]:
    return (cells[start : start + size] for start in range(0, len(cells), size))
