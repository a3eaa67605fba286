"""Without a GPU, NVIDIA's own assembler still shows that the code is sound, and that state lies in registers."""

import re
import subprocess
from importlib.metadata import files

import numpy as np
import pytest

from banditgrid.core.drivers.gpu import reducing
from banditgrid.core.drivers.gpu.driver import ptx_of
from banditgrid.core.kernel.program import Program
from banditgrid.core.lanes.compiler import cached
from banditgrid.core.lanes.target import NVIDIA, writing_for
from tests.core.support import planned
from tests.gpu.cases import OF_POLICIES, OF_SHAPES

[PTXAS] = (path.locate() for path in files("nvidia-cuda-nvcc") if path.name == "ptxas")


def assemble(ptx, folder):
    (folder / "kernel.ptx").write_bytes(ptx)
    command = [PTXAS, "--gpu-name=sm_75", "--opt-level=0", "kernel.ptx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # Without a rounding mode, the assembler would be free to fuse a product with a sum.
    assert not re.search(rb"\s(add|sub|mul)\.f(32|64)\b|\.approx|\.ftz|div\.full", ptx)


def last_ptx(data):
    plan = planned(data)
    [(variant, _)] = plan.variants.among(np.array([plan.cells - 1]))
    with writing_for(NVIDIA):
        return ptx_of(Program(plan.study.shape(variant), plan.study.write))


@pytest.mark.parametrize("policy", OF_POLICIES)
def test_every_policy_assembles_and_keeps_few_arms_in_registers(policy, tmp_path):
    assemble(ptx := last_ptx(OF_POLICIES[policy]), tmp_path)
    assert b".local" not in ptx


@pytest.mark.parametrize(
    "name", ["softmax on 2 to 600 arms", "upheaval", "contexts in upheaval", "a replayed log", "a trial"]
)
def test_other_shapes_assemble(name, tmp_path):
    assemble(last_ptx(OF_SHAPES[name]), tmp_path)


def test_the_reducers_assemble(tmp_path):
    assemble(cached(reducing.source(), NVIDIA), tmp_path)
