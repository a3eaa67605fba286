"""A spec that has passed every check, with the study that answers it and the tables that it gives."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property

import numpy as np

from banditgrid.core.errors import SpecError
from banditgrid.core.kernel.agent.mistakes import PolicyError, reported
from banditgrid.core.names import baseline_label, nearest
from banditgrid.core.planning.dataset import Datasets, no_datasets
from banditgrid.core.planning.naming import arm_names
from banditgrid.core.planning.setup import Setup
from banditgrid.core.results.manifest import Manifest
from banditgrid.core.results.outcomes import COMPARISON, RUN, STEP, Outcome
from banditgrid.core.results.tables import Coded, Key, tables_of
from banditgrid.core.spec.base import shown
from banditgrid.core.spec.domains import Bools, Ints
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import Spec
from banditgrid.core.spec.register import fingerprint, source_texts
from banditgrid.core.studies.precomputing import table_seconds
from banditgrid.core.studies.register import study_of
from banditgrid.core.studies.study import Costs

# `compare` may be added later. Its `low` and `high` suit the uniform family too well to be kept from every spec.
_RESERVED = {"row", "metric", *COMPARISON} - {"low", "high"}


class Plan(Setup):
    """Raises SpecError. Without `limits`, as for a spec that was accepted before, any size passes."""

    def __init__(self, spec: Spec, limits: Limits | None = None, datasets: Datasets = no_datasets) -> None:
        super().__init__(spec, limits or Limits.none(), datasets)
        self.study = study_of(self)
        self.exact = self.study.exact
        self.tables = tables_of(self.study.outcomes, self._keys(), bool(spec.compare))
        self._check_axis_names()
        self.precision_outcome = self._outcome_named(spec.precision.metric) if spec.precision else None
        self.study.check()
        self._table_seconds = table_seconds(self)
        if limits:
            self._check_plug_ins()

    def _keys(self) -> dict[str, Key]:
        recorded, arms = self.recorded, Key.counting(self.arms)
        if self.lineup.named or self.spec.decides:
            groups, sizes, codes, names = arm_names(self.lineup, self.grid.lookup(), self.arms)
            arms = Key.of_groups(sizes, groups, name=Coded(codes, names))
        steps = Key.of_groups(recorded.sizes, recorded.groups, step=recorded.steps)
        return {"step": steps, "arm": arms, "run": Key(np.array([self.runs]))}

    def _check_plug_ins(self) -> None:
        """Their code is run here once, so that its mistakes refuse the spec."""
        for index, agent in enumerate(self.spec.agents):
            if not agent.built_in:
                try:
                    with reported(agent):
                        agent.nanoseconds(self.arms.astype(float))
                        self.study.trace(index)
                except PolicyError as error:
                    raise SpecError.at(("agents", index, "policy"), str(error)) from None

    def _check_axis_names(self) -> None:
        no_rows = np.zeros(0, np.int64)
        taken = _RESERVED.union(["agent"], *((*table.labels(no_rows), *table.values) for table in self.tables.values()))
        for name in taken.intersection(self.grid.axes):
            raise SpecError.at(("grid", name), f"an axis cannot be named {shown(name)}, like a column of the results")

    def _outcome_named(self, name: str) -> Outcome:
        known = {one.name: one for one in self.study.outcomes if one.scope in (RUN, STEP) and len(one.columns) == 2}
        if name in self.study.undefined:
            raise SpecError.at(("precision", "metric"), f"{name} is not known in this bandit; try 'average_reward'")
        if name not in known:
            raise SpecError.at(
                ("precision", "metric"), f"unknown metric {shown(name)}; {nearest(name, known, what='metrics')}"
            )
        return known[name]

    @cached_property
    def manifest(self) -> Manifest:
        spec = self.spec
        plug_ins = (source_texts(type(agent)) for agent in spec.agents if not agent.built_in)
        return Manifest(
            self.grid,
            self.tables,
            self.exact,
            baseline=baseline_label(spec.compare.baseline, spec.compare.at) if spec.compare else None,
            precision=spec.precision.metric if spec.precision else None,
            unit=spec.looks.unit if spec.looks else None,
            sources=_joined(plug_ins),
            rewards=self._reward_bounds(),
            log=self.log._asdict() if self.log else None,
            undefined=[
                name for one in self.study.outcomes if one.source in self.study.undefined for name in one.columns
            ],
            averaged=bool(spec.looks or spec.recording.average),
        )

    def _reward_bounds(self) -> list[float]:
        if self.lineup.binary:
            return [0.0, 1.0]
        bounds = self.lineup.bounds(self.grid.lookup())
        supports = (template.pays(bounds) for _, template in self.lineup.templates())
        ends = np.array([(np.min(support.low), np.max(support.high)) for support in supports])
        wander = np.inf if self.spec.bandit.drift else 0
        ends = np.where(np.isnan(ends), [-np.inf, np.inf], ends)  # as for parameters that change with t
        return [float(ends[:, 0].min() - wander), float(ends[:, 1].max() + wander)]

    @property
    def needs(self) -> dict[str, str]:
        """The fingerprints that a worker's policies must have."""
        return {agent.policy: fingerprint(type(agent)) for agent in self.spec.agents}

    @property
    def result_bytes(self) -> int:
        return self.cells * sum(8 * (1 + len(table.stored)) * table.rows_per_cell for table in self.tables.values())

    @cached_property
    def costs(self) -> Costs:
        costs = self.study.costs()
        return costs._replace(
            per_cell=costs.per_cell + self._table_seconds, guessed=costs.guessed or bool(self._table_seconds.any())
        )

    @property
    def work(self) -> float:
        """Seconds on one reference core."""
        return float(self.costs.per_cell[self.order].sum() + self.costs.per_run[self.order].sum() * self.runs)

    @cached_property
    def order(self) -> Ints:
        """The cells in the order that they are cut into chunks. Stored chunks count places in it, so it must stay."""
        return self.study.groups.argsort(kind="stable")

    def leaving_out(self, cells: Bools) -> "Plan":
        """With the same tables, but these cells are not played. Under `precision`, compared ones go together."""
        plan = copy(self)
        plan.order = self.order[~cells[self.order]]
        plan.pulls = self.runs * sum(self.lengths[plan.order].tolist())
        return plan


def _joined(sources: Iterable[dict[str, str]]) -> dict[str, str]:
    """Two policies of one notebook come from different cells of the same module."""
    texts: dict[str, dict[str, None]] = {}
    for module, text in (item for files in sources for item in files.items()):
        texts.setdefault(module, {})[text] = None
    return {module: "\n\n".join(own) for module, own in texts.items()}
