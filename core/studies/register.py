"""Which study answers a spec."""

from banditgrid.core.planning.setup import Setup
from banditgrid.core.studies.exact.study import Exact
from banditgrid.core.studies.game.study import Game
from banditgrid.core.studies.study import Study
from banditgrid.core.studies.trial.study import Trial


def study_of(setup: Setup) -> Study:
    if setup.spec.looks:
        return Trial(setup)
    return Exact(setup) if setup.spec.method == "exact" else Game(setup)
