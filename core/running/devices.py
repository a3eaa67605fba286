"""Choosing between this machine's cores and its GPU. Both give the same bits, so only time is at stake."""

import logging
from typing import Any, Literal

from banditgrid.core.drivers.control import Control
from banditgrid.core.drivers.driver import Driver
from banditgrid.core.errors import DeviceError, OutOfDeviceMemory, SettingsError
from banditgrid.core.running.chunks import Chunk
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import play
from banditgrid.core.spec.model import validate

log = logging.getLogger(__name__)

Wanted = Literal["auto", "cpu", "cuda"]

_START_SECONDS = 1.5  # to open the card, or to compile one kernel for it
_RUNS_PER_CORE = 1000  # a GPU's thread is about so many times slower than a core

# It takes in division, roots, logarithms, fused products, tables, rejection, a ragged last block and the reducers.
_PROBE = {
    "seed": 1,
    "runs": 300,
    "steps": 20,
    "bandit": {"arms": [{"family": "bernoulli", "p": {"family": "beta", "a": 2, "b": 3}, "count": 2}]},
    "agents": [{"name": "low", "policy": "thompson", "a": 0.5}, {"name": "high", "policy": "thompson", "a": 2}],
    "compare": {"baseline": "low"},
}


def open_gpu() -> Driver[Any]:
    try:
        from banditgrid.core.drivers.gpu.driver import Gpu  # its bindings are an optional dependency
    except ModuleNotFoundError as error:
        raise DeviceError(f"{error}; install banditgrid[gpu]") from None
    return Gpu()


def probe(gpu: Driver[Any]) -> None:
    plan = Plan(validate(_PROBE))
    chunk = Chunk(0, plan.cells, 0, plan.runs, plan.runs)
    if play(plan, chunk, 1, Control(), gpu).to_bytes() != play(plan, chunk, 1, Control()).to_bytes():
        raise DeviceError(f"the {gpu.name} did not give the CPU's bits")


def gains_from_gpu(plan: Plan, runs: float, threads: int) -> bool:
    """Whether so many runs at once, counting all cells, are quicker there than on so many cores."""
    worth_starting = plan.work / threads > _START_SECONDS * plan.variants.shapes
    return not plan.exact and worth_starting and runs >= _RUNS_PER_CORE * threads


class Devices:
    def __init__(self, wanted: Wanted, threads: int) -> None:
        self._wanted, self._threads, self._looked = wanted, threads, wanted == "cpu"
        self.gpu: Driver[Any] | None = None

    @property
    def name(self) -> str:
        return self.gpu.name if self.gpu else "cpu"

    def look(self) -> None:
        """For a GPU that passes the probe, the first time. Raises SettingsError if one is demanded in vain."""
        if self._looked:
            return
        try:
            probe(gpu := open_gpu())
            self.gpu = gpu
        except DeviceError as error:
            if self._wanted == "cuda":
                raise SettingsError(f"BANDITGRID_DEVICE is cuda, but no GPU can be used: {error}") from None
            log.info("no GPU is used: %s", error)
        self._looked = True

    def gpu_for(self, plan: Plan, runs: int) -> Driver[Any] | None:
        """The GPU, if it is to play so many of this plan's runs, counting all cells, at once."""
        if plan.exact or not (self._wanted == "cuda" or gains_from_gpu(plan, runs, self._threads)):
            return None
        self.look()
        return self.gpu

    def failed(self, error: DeviceError) -> None:
        """Go on with smaller tasks if memory ran out, and else without the GPU, since its driver's errors last."""
        if self.gpu and isinstance(error, OutOfDeviceMemory) and self.gpu.shrink():
            log.warning("%s; its tasks are made smaller", error)
        else:
            log.warning("%s; the GPU is no longer used", error)
            self.gpu = None
