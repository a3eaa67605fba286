"""Released specs keep their bits."""

import pytest

from tests.release.golden import SPECS, digests, golden


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_gives_what_the_release_gave(name):
    assert digests(SPECS[name]) == golden(name)
