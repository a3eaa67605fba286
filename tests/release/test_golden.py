"""Released specs keep their bits."""

import pytest

from tests.release.golden import SPECS, digests, golden, hashed

# Written by engine version 2, which changed how `thompson` draws. test_beta.py and test_odds.py show that it is right.
WITH_THOMPSON = {
    "two_coins": "21517ed5483b7fe51f6fc657",
    "late_and_replaced": "a9c831ea544d504f6223ae82",
    "many_arms": "2bdc2f06d51ae2a5afa058d8",
}


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_gives_what_the_release_gave(name):
    assert digests(SPECS[name] | ({"engine_version": 1} if name in WITH_THOMPSON else {})) == golden(name)


@pytest.mark.parametrize("name", WITH_THOMPSON)
def test_thompson_gives_what_engine_version_2_gave(name):
    assert hashed(digests(SPECS[name])) == WITH_THOMPSON[name]
