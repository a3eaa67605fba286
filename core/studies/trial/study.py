"""Trials, played a stretch at a time."""

import numpy as np

from banditgrid.core.kernel.program import Program, Schedule
from banditgrid.core.kernel.transcript import TrialReplay
from banditgrid.core.planning.checks import refuse_any
from banditgrid.core.spec.domains import Ints
from banditgrid.core.studies.simulation import Simulation
from banditgrid.core.studies.study import Costs
from banditgrid.core.studies.trial import costs
from banditgrid.core.studies.trial.checks import problems
from banditgrid.core.studies.trial.loop import TrialLoop
from banditgrid.core.studies.trial.timetable import waiting_looks


class TrialStudy(Simulation):
    replay = TrialReplay
    compiling = 0.5

    def check(self) -> None:
        refuse_any(problems(self.setup))
        super().check()
        for index, agent in enumerate(self.setup.spec.agents):
            if self.setup.spec.feedback.lag and agent.common("range"):
                self.trace(index)  # only that shows whether it still learns plain wins

    @staticmethod
    def write(program: Program) -> None:
        TrialLoop(program).write()

    def waiting(self, agents: Ints) -> int:
        return waiting_looks(self.setup) if self.setup.spec.feedback.delay else 0

    def schedule(self, cell: int) -> Schedule:
        looks = len(self.setup.recorded.of(cell))
        return Schedule(looks, np.arange(1, looks + 1))

    def turn_of(self, cell: int, step: int) -> int:
        return int(self.setup.recorded.of(cell).searchsorted(step)) + 1

    def block_bytes(self) -> int:
        return costs.block_bytes(self.setup)

    def playing_costs(self) -> Costs:
        return costs.costs(self.setup)
