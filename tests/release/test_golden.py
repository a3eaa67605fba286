"""Released specs keep their bits."""

import pytest

from tests.release.golden import SPECS, digests, golden, hashed

# Written by engine version 2, which changed how `thompson` draws. tests/core/test_odds.py shows that it draws rightly.
WITH_THOMPSON = {
    "two_coins": "8b4fece3cb782320d7e61800",
    "late_and_replaced": "f9abb1a7af5122513e602871",
    "many_arms": "5398fcdc2fb3bc99e0e53767",
}


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_gives_what_the_release_gave(name):
    assert digests(SPECS[name] | ({"engine_version": 1} if name in WITH_THOMPSON else {})) == golden(name)


@pytest.mark.parametrize("name", WITH_THOMPSON)
def test_thompson_gives_what_engine_version_2_gave(name):
    assert hashed(digests(SPECS[name])) == WITH_THOMPSON[name]
