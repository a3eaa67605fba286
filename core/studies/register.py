"""Which study answers a spec."""

from banditgrid.core.planning.setup import Setup
from banditgrid.core.studies.exact.study import ExactStudy
from banditgrid.core.studies.game.study import GameStudy
from banditgrid.core.studies.study import Study
from banditgrid.core.studies.trial.study import TrialStudy


def study_of(setup: Setup) -> Study:
    if setup.spec.looks:
        return TrialStudy(setup)
    return ExactStudy(setup) if setup.spec.method == "exact" else GameStudy(setup)
