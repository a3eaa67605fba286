"""`banditgrid`, with the defects that a variable, an experiment's name or a file in its home ask for."""

import os
import signal
import sys
import time

import billiard

from banditgrid.cli.main import main
from banditgrid.settings import Settings
from banditgrid.worker import runner

ODD_COMMAND = [sys.executable, __file__]
ODD_WORKER = [*ODD_COMMAND, "worker"]

play, conclude, fingerprints = runner.play, runner.conclude, runner.fingerprints


def odd_play(plan, chunk, threads, control, gpu):
    gate = Settings().home / "gate"
    if gate.exists() and (chunk.first or chunk.first_run):  # lets each experiment begin, and none end
        (Settings().home / f"waiting-{os.getppid()}").touch()
        while gate.exists():
            control.check()
            time.sleep(0.01)
    if plan.spec.name == "deaf":  # as compiling is
        print("deaf", flush=True)
        time.sleep(600)
    if plan.spec.name == "raises":
        raise MemoryError("no room")
    if plan.spec.name == "crashes":
        os.kill(os.getpid(), signal.SIGKILL)
    return play(plan, chunk, threads, control, gpu)


def odd_conclude(plan, chunk, partials):
    mark = Settings().home / "died before concluding"
    if plan.spec.name == "dies before concluding" and chunk.first_run == chunk.goal and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return conclude(plan, chunk, partials)


if __name__ == "__main__":
    runner.play, runner.conclude = odd_play, odd_conclude
    if os.environ.get("DEFECT") == "another engine":
        runner.ENGINE_VERSION += 1
    if os.environ.get("DEFECT") == "another policy":
        runner.fingerprints = lambda: fingerprints() | {"epsilon_greedy": "edited"}
    if os.environ.get("DEFECT") == "no fork":
        billiard.set_start_method("spawn")
    main()
