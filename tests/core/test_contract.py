"""What every registered policy must do, installed plug-ins included. Those are run with their defaults."""

import pytest

from banditgrid.core.running.contract import CHECKS, Candidate
from banditgrid.core.spec.register import policies
from tests.core.games import REQUIRED
from tests.core.support import DEVICES


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("policy", policies())
def test_a_policy_keeps_the_contract(policy, check):
    check(Candidate({"policy": policy, **REQUIRED.get(policy, {})}, DEVICES))
