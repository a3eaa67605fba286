"""What a method must provide. Nothing else in the project asks which method a spec has."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from banditgrid.core.drivers.device import Device
from banditgrid.core.planning.setup import Setup
from banditgrid.core.results.outcomes import FLAGGED, Outcome
from banditgrid.core.results.partial import Partial
from banditgrid.core.spec.domains import Floats, Ints


class Costs(NamedTuple):
    """Seconds on one reference core: an AMD EPYC (Zen 5) with AVX-512. Arrays go by cell."""

    per_run: Floats
    per_cell: Floats
    """For making its rows."""
    longest: float
    """Of the pieces that only one core can work on."""
    guessed: bool = False
    """They guess when runs stop or which tables are cached, so a chunk's time says nothing of a worker's speed."""


class Study(ABC):
    exact: ClassVar[bool] = False
    """It gives expected values, as one run with no error."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @property
    @abstractmethod
    def outcomes(self) -> list[Outcome]:
        """What it measures, in the order of the tables' columns."""

    @cached_property
    def undefined(self) -> set[str]:
        """The outcomes that are null: an arm may have no one true mean, and a log tells nothing of the best arm."""
        lineup = self.setup.lineup
        of_one_mean = {"identified", "true_mean", "correct", "wrong", "bias", "coverage", "lift_bias"}
        return (of_one_mean if lineup.linear or lineup.facts else set()) | (
            {"optimal", "regret"} if self.setup.log else set()
        )

    @property
    def _flagged(self) -> list[Outcome]:
        """What the flags of `record` ask for."""
        return [one for flag, added in FLAGGED.items() if getattr(self.setup.spec.recording, flag) for one in added]

    @property
    def groups(self) -> Ints:
        """A number shared by the cells that are best worked on together."""
        return self.setup.baselines

    @abstractmethod
    def check(self) -> None:
        """Raises SpecError if it cannot answer the spec within the limits."""

    @abstractmethod
    def costs(self) -> Costs: ...

    @abstractmethod
    def kernels(self) -> dict[Hashable, float]:
        """What a worker must compile unless it already has, with the seconds on the reference core."""

    @abstractmethod
    def trace(self, agent: int) -> None:
        """Write an agent's code without compiling it, so that a policy's mistakes show."""

    @abstractmethod
    def play(self, cells: Ints, runs: range, work: Floats, device: Device) -> list[tuple[Ints, Partial]]:
        """Batches of `cells`, each as its places and its statistics. `runs` are a subtree.

        `work` is `costs().per_run`, in which progress is counted. Raises Stopped or SimulationError.
        """


def row_seconds(setup: Setup) -> Floats:
    points, arms = setup.recorded.most, setup.arms.astype(np.float64)
    return 1e-9 * (1000 + 60 * points + 20 * arms * (1 + points * bool(setup.spec.recording.shares)))


def flag_seconds(setup: Setup) -> Floats:
    """What the flags of `record` add to a run."""
    flags, points, arms = setup.spec.recording, setup.recorded.most, setup.arms.astype(np.float64)
    per_point = 30 * bool(flags.percentiles) + 0.2 * arms * bool(flags.shares)
    return 1e-9 * (per_point * points + 150 * arms * bool(flags.runs))
