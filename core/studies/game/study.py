"""Games, played one step at a time."""

from banditgrid.core.kernel.program import Program, Schedule
from banditgrid.core.spec.domains import Ints
from banditgrid.core.studies.game import costs
from banditgrid.core.studies.game.loop import GameLoop
from banditgrid.core.studies.simulation import Simulation
from banditgrid.core.studies.study import Costs


class GameStudy(Simulation):
    compiling = 0.1

    @staticmethod
    def write(program: Program) -> None:
        GameLoop(program).write()

    def waiting(self, agents: Ints) -> int:
        return max(map(self.setup.variants.ring, agents.tolist()))

    def schedule(self, cell: int) -> Schedule:
        return Schedule(int(self.setup.lengths[cell]), self.setup.recorded.of(cell))

    def block_bytes(self) -> int:
        return costs.block_bytes(self.setup)

    def playing_costs(self) -> Costs:
        return costs.costs(self.setup)
