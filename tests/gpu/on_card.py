"""What only a real GPU can show. `scripts/test-gpu` runs these; their file's name keeps them out of `scripts/test`."""

import threading
from contextlib import suppress

import pytest

from banditgrid.core.drivers.control import Control
from banditgrid.core.drivers.gpu.card import Buffer
from banditgrid.core.errors import OutOfDeviceMemory, SimulationError, Stopped
from banditgrid.core.running.chunks import Chunk
from banditgrid.core.running.devices import open_gpu, probe
from banditgrid.core.running.rounds import play
from tests.core.games import game
from tests.core.support import TESTBED, assert_same_tables, planned, run, spec
from tests.gpu.cases import OF_POLICIES, OF_SHAPES

CASES = OF_POLICIES | OF_SHAPES


@pytest.fixture
def gpu():
    return open_gpu()


def test_the_probe_passes(gpu):
    probe(gpu)


@pytest.mark.parametrize("name", CASES)
def test_a_gpu_gives_the_bits_of_a_cpu(gpu, name):
    assert_same_tables(run(CASES[name], gpu=gpu), run(CASES[name], gpu=None))


def test_small_tasks_change_no_bit(gpu):
    data = spec(TESTBED, runs=300_001, steps=30)
    gpu.task_bytes = 2**20
    assert_same_tables(run(data, gpu=gpu), run(data, gpu=None))


def test_a_fault_fails_the_experiment(gpu):
    with pytest.raises(SimulationError, match="NaN"):
        run(game("index", {"formula": "sqrt(10 - t)", "params": {}}), gpu=gpu)


def test_a_game_of_hours_can_be_stopped(gpu):
    plan, control = planned(spec(TESTBED, runs=2**20, steps=10**8, record={"points": 2})), Control()
    threading.Timer(3, control.stop).start()
    with pytest.raises(Stopped):
        play(plan, Chunk(0, 1, 0, plan.runs, plan.runs), 1, control, gpu)
    probe(gpu)


def test_a_card_that_ran_out_of_memory_goes_on_with_smaller_tasks(gpu):
    data, hogs = spec(TESTBED, runs=2**21, steps=1000), []
    gpu.card.keep(0)
    with suppress(OutOfDeviceMemory):
        while gpu.card.free_bytes() > 2**30:
            hogs.append(Buffer(gpu.card, 2**26))
    with pytest.raises(OutOfDeviceMemory):
        run(data, gpu=gpu, seconds=100)
    assert gpu.shrink()
    assert_same_tables(run(data, gpu=gpu, seconds=100), run(data, gpu=None, threads=8))
