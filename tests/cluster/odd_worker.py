"""`banditgrid worker` with the defects that its argument, an experiment's name or a file in its home ask for."""

import os
import signal
import sys
import time

from banditgrid.worker import celery_app, runner
from banditgrid.worker.settings import Settings

ODD_WORKER = [sys.executable, __file__]

play, conclude, fingerprints = runner.play, runner.conclude, runner.fingerprints


def odd_play(plan, chunk, *rest):
    gate = Settings().home / "gate"
    if gate.exists() and (chunk.first or chunk.first_run):  # lets each experiment begin, and none end
        (gate.parent / f"waiting-{os.getppid()}").touch()
        while gate.exists():
            time.sleep(0.01)
    if plan.spec.name == "raises":
        raise MemoryError("no room")
    if plan.spec.name == "crashes":
        os.kill(os.getpid(), signal.SIGKILL)
    return play(plan, chunk, *rest)


def odd_conclude(plan, chunk, partials):
    mark = Settings().home / "died before concluding"
    if plan.spec.name == "dies before concluding" and chunk.first_run == chunk.goal and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return conclude(plan, chunk, partials)


if __name__ == "__main__":
    runner.play, runner.conclude = odd_play, odd_conclude
    if "another-engine" in sys.argv:
        runner.ENGINE_VERSION += 1
    if "another-policy" in sys.argv:
        runner.fingerprints = lambda: fingerprints() | {"epsilon_greedy": "edited"}
    celery_app.main()
