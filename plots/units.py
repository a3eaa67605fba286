"""Time as plots and reports tell it: in steps or, if a trial names its stretches, in those."""

import numpy as np

from banditgrid.core.results.manifest import Manifest
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.plots.cells import Cells
from banditgrid.plots.chart import Chart, literal, measure
from banditgrid.plots.text import shortened


def unit_of(manifest: Manifest) -> str:
    return shortened(manifest.unit or "").strip() or "step"


def in_units(cells: Cells, steps: Floats | Ints) -> Floats | Ints:
    """One step for each of `cells`, as a time. The nth look is at n units."""
    if not cells.manifest.unit:
        return steps
    key = cells.manifest.tables["curves"].keys["step"]
    groups, times = key.group_of(cells.numbers), np.empty(len(cells))
    for group in np.unique(groups):
        looks = np.asarray(key.labels["step"])[group, : key.sizes[group]]
        times[groups == group] = np.interp(steps[groups == group], [0, *looks], np.arange(len(looks) + 1))
    return times


def time_channel(manifest: Manifest, times: Floats | Ints, log: bool = False) -> Chart:
    """The position across, for the field `step`."""
    first, last = times.min(), times.max()
    scale = {"type": "log", "nice": False} if log else {"nice": False, "zero": bool(first < last / 10)}
    axis = {"format": "~s" if last >= 1e5 else ",d", "tickMinStep": 1, "tickCount": 5, "grid": False}
    unit = unit_of(manifest)
    return measure("step", title=literal(unit[0].upper() + unit[1:]), scale=scale, axis=axis)
