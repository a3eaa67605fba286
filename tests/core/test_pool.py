"""Work that is left behind, and what an exit waits for."""

import subprocess
import sys

PROGRAM = """
import atexit, threading, time
from banditgrid.core.errors import Stopped
from banditgrid.core.pool import Pool, interruptible

Pool(2).submit(lambda: time.sleep(600))
stopped, exiting = threading.Event(), threading.Event()
atexit.register(exiting.set)
try:
    interruptible(lambda: (stopped.set(), exiting.wait(), time.sleep(0.1), print("finished")), stopped)
except Stopped:
    print("left")
"""


def test_an_exit_waits_for_what_was_left_behind_and_for_no_other_task():
    ended = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=30)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "left\nfinished\n", "")
