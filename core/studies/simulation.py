"""What the methods that play runs have in common: a loop is traced for each variant, and a driver plays it."""

from abc import abstractmethod
from collections.abc import Hashable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from banditgrid.core.drivers.device import Device
from banditgrid.core.kernel.layout import Layout
from banditgrid.core.kernel.program import Program, Schedule
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.kernel.transcript import AnyReplay, Replay
from banditgrid.core.planning.variants import Variant
from banditgrid.core.results.outcomes import DECISION, EACH_DECISION, Outcome, named
from banditgrid.core.results.partial import Partial
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.spec.family import Family
from banditgrid.core.studies.study import Costs, Study, flag_seconds

if TYPE_CHECKING:
    from banditgrid.core.drivers.tasks import Player


def _compiling(family: type[Family]) -> float:
    """The seconds for its sampler: a slow one is a long one."""
    return 0.02 + 0.025 * family.nanoseconds


class Simulation(Study):
    replay: ClassVar[type[AnyReplay]] = Replay
    """What a watched variant writes down."""
    compiling: ClassVar[float]
    """The seconds that its loop takes to trace and compile on the reference core, apart from the arms."""

    @staticmethod
    @abstractmethod
    def write(program: Program) -> None:
        """Write the routines "start", "play" and "finish"."""

    @abstractmethod
    def waiting(self, agents: Ints) -> int:
        """For `Shape.waiting`."""

    @abstractmethod
    def schedule(self, cell: int) -> Schedule:
        """It must be the same for all cells that share a variant and a length."""

    @abstractmethod
    def playing_costs(self) -> Costs:
        """Without what the flags of `record` add."""

    @abstractmethod
    def block_bytes(self) -> int:
        """The most memory that the state of one block of runs takes."""

    @property
    def outcomes(self) -> list[Outcome]:
        spec = self.setup.spec
        always = named("optimal", "reward", "average_reward", "regret", "identified", "final regret", "share")
        always += named("rows_used") if self.setup.log else ()
        if not spec.decides:
            return [*always, *self._flagged]
        return [*DECISION, *always, *self._flagged, *(EACH_DECISION if spec.recording.runs else ())]

    def turn_of(self, cell: int, step: int) -> int:
        """The turn in which a step is played."""
        return step

    @cached_property
    def layout(self) -> Layout:
        setup = self.setup
        return Layout(
            self.outcomes, {"step": setup.recorded.most, "arm": int(setup.arms.max())}, bool(setup.spec.compare)
        )

    def shape(self, variant: Variant) -> Shape:
        setup, blanks = self.setup, self.setup.variants.blanks
        return Shape(
            blanks.spec(variant.agent),
            blanks.key(variant.agent),
            variant._replace(agent=0),
            outcomes=() if variant.watched else tuple(self.outcomes),
            compared=bool(setup.spec.compare),
            decides=setup.spec.decides,
            most_arms=self.layout.sizes["arm"],
            waiting=self.waiting(setup.variants.agents_like(variant.agent)),
            restart_ring=max(map(setup.variants.restart_ring, setup.variants.agents_like(variant.agent).tolist())),
            most_looks=setup.recorded.most if setup.spec.looks else 0,
            most_features=int(setup.features.max()),
            facts=setup.lineup.facts,
        )

    def kernels(self) -> dict[Hashable, float]:
        setup, bandit = self.setup, self.setup.spec.bandit
        drawn = {type(one) for _, template in setup.lineup.templates() for one in islice(template.nested(), 1, None)}
        made = 1 + bool(bandit.changes) + (bandit.turnover is not None)  # the places that make arms
        seconds = self.compiling + sum(map(_compiling, setup.lineup.families)) + made * sum(map(_compiling, drawn))
        return {self.shape(variant): seconds for variant in dict(setup.variants.among(np.arange(setup.cells)))}

    @cached_property
    def player(self) -> "Player":
        from banditgrid.core.drivers.tasks import Player  # a process that only plans, reads and serves is spared numba

        return Player(self.setup, self.layout, self.shape, self.write, self.schedule)

    def check(self) -> None:
        needed = self.block_bytes() + self.layout.bytes(min(self.setup.runs, int(self.setup.variants.widths.max())))
        self.setup.limits.check("game_bytes", needed, "bytes of working memory")

    def costs(self) -> Costs:
        playing = self.playing_costs()
        return playing._replace(per_run=playing.per_run + flag_seconds(self.setup))

    def trace(self, agent: int) -> None:
        for variant in dict(self.setup.variants.among(self.setup.grid.cells_of(agent))):
            Program(self.shape(variant), self.write)

    def play(self, cells: Ints, runs: range, work: Floats, device: Device) -> list[tuple[Ints, Partial]]:
        return self.player.play(cells, runs, work, device)
