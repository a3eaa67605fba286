"""Starting an experiment with the rows of another, so that only what is new is played."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from banditgrid.core.planning.dataset import Datasets
from banditgrid.core.planning.setup import Setup
from banditgrid.core.results.tables import Rows
from banditgrid.core.running.outline import filled_in, outline
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.twins import OTHER_STEPS, StoredExperiment, Twins
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import Spec
from banditgrid.store.errors import NotFound
from banditgrid.store.models import Origin
from banditgrid.store.submissions import Inherited

if TYPE_CHECKING:
    from banditgrid.store.reading.results import Results


def reusing(spec: Spec, source: "Results", needs: Mapping[str, str], datasets: Datasets) -> tuple[Plan, Inherited]:
    """The plan of what is left to play, and the rest. What the spec leaves open is taken from the source."""
    info = source.experiment
    old = Setup(outline(info.spec), Limits.none(), datasets)
    finished = np.isin(np.arange(old.cells), source.finished_cells())
    stored = StoredExperiment(
        filled_in(info.spec, old.spec), info.engine_version, needs, source.manifest, old.baselines, finished
    )
    if spec.seed is None:
        spec = spec.model_copy(update={"seed": old.spec.seed})
    twins = Twins(plan := Plan(spec, source.limits, datasets), stored)

    # By default, the more cells there are the fewer steps they record.
    was_default = not old.spec.recording.picks_steps or bool(info.origin and info.origin.kept_steps)
    kept_steps = OTHER_STEPS in twins.obstacles and was_default and not (spec.looks or spec.recording.picks_steps)
    if kept_steps:
        record = spec.recording.model_copy(update={"points": source.manifest.tables["curves"].rows_per_cell})
        twins = Twins(plan := Plan(spec.model_copy(update={"record": record}), source.limits, datasets), stored)

    reused = twins.cells >= 0
    origin = Origin(
        kind="reuse",
        experiment=info.id,
        cells=int(reused.sum()),
        imported=bool(reused.any() and info.origin and info.origin.imported),
        kept_steps=kept_steps,
        obstacles=list(dict.fromkeys(twins.obstacles)),
    )
    return plan.leaving_out(reused), Inherited(origin, _rows(plan, twins, source))


def _rows(plan: Plan, twins: Twins, source: "Results") -> Iterator[tuple[str, Rows]]:
    cells = np.unique(twins.cells[twins.cells >= 0])
    for table in plan.tables:
        for stored in source.stored(table, cells) if table in source.manifest.tables else ():
            yield table, twins.rows(table, stored)
    if len(cells) and not any(source.stored("summary", cells[:1])):  # then some of its tables may have read as empty
        raise NotFound.experiment(source.experiment.id)
