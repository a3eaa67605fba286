"""`multiprocessing` beside a client that is in use."""

import subprocess
import sys

import pytest

from tests.support import studies
from tests.support.cluster import environment

PROGRAM = f"""
import multiprocessing, sys, banditgrid

client = banditgrid.Client(*sys.argv[1:])
going = client.submit({studies.many_cells(200)}, progress=False)

def regret(seed):
    experiment = client.submit({studies.study()} | {{"seed": seed}}, progress=False)
    assert all(experiment.info().spec["seed"] == seed for _ in range(20))
    return experiment.summary().regret.tolist()

with multiprocessing.get_context("fork").Pool(2) as pool:
    in_children = pool.map(regret, range(4))
assert in_children == [regret(seed) for seed in range(4)]
assert going.wait().info().status == "succeeded"
"""


@pytest.mark.parametrize("remote", [False, True], ids=["embedded", "remote"])
def test_children_use_their_parents_client_while_its_run_goes_on(tmp_path, request, remote):
    server = [request.getfixturevalue("embedded_api").url] if remote else []
    env = environment(BANDITGRID_HOME=tmp_path, BANDITGRID_THREADS=1)
    ended = subprocess.run(
        [sys.executable, "-c", PROGRAM, *server], env=env, capture_output=True, text=True, timeout=120
    )
    assert (ended.returncode, ended.stderr) == (0, "")


DRAWING = """
import multiprocessing
from banditgrid.plots.convert import convert

chart = {"mark": "point", "data": {"values": [{}]}}
here = convert(chart, "png")
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(convert, [chart, "png"]).get(60) == here
"""


def test_a_child_draws_after_its_parent_has():
    assert subprocess.run([sys.executable, "-c", DRAWING]).returncode == 0
