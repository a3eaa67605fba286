"""Instructions that a processor is known to be slow at stay out of its code."""

import re

import pytest

from benchmarks.models import TARGETS, unrecorded
from tests.core.games import game
from tests.core.support import EXPLORER, TESTBED, spec


@pytest.mark.parametrize("data", [spec(TESTBED, EXPLORER, steps=1000), game("sequential_halving")])
def test_only_processors_that_are_quick_at_masked_stores_get_them(data):
    masking = [name for name in ("Zen 3", "Skylake") if re.search(r"maskmov.*\)\n", unrecorded(data, TARGETS[name]))]
    assert masking == ["Skylake"]
