"""How likely one run was to pull each arm, for any policy: a step is played many times from that run's own state."""

import numpy as np
from numpy.typing import NDArray

from banditgrid.core.drivers.cpu import CpuKernel, aligned
from banditgrid.core.drivers.driver import Job
from banditgrid.core.drivers.native import drive
from banditgrid.core.kernel.agent.choice.draws import STREAM
from banditgrid.core.kernel.memory.block import FAULT, stream_slots
from banditgrid.core.kernel.memory.tape import STRETCH
from banditgrid.core.kernel.transcript import PULL
from banditgrid.core.lanes.compiler import host
from banditgrid.core.spec.domains import Ints

_MOST_TRIES = 1024
_MOST_BYTES, _MOST_COPIED = 2**26, 2**31  # for one step, and for all; a large state gets fewer tries


class _Block:
    """Runs of a watched kernel, played a few steps at a time."""

    def __init__(self, kernel: CpuKernel, job: Job, numbers: int) -> None:
        self._kernel, self._job, strips = kernel, job, -(-len(job.runs) // host().strip)
        self._states, self._tapes = aligned(1, 1, strips, kernel.state_bytes), aligned(1, strips, kernel.tape_bytes)
        self._totals = np.zeros((1, FAULT + 1 + numbers))
        self.strips = self._states[0, 0]

    def play(self, first: int, last: int) -> None:
        job, runs, nothing = self._job, len(self._job.runs), np.empty((1, 1, 3, 0))
        self._totals[0, FAULT] = 0  # the run itself had none, and a try's is of no account
        drive(
            self._kernel.routines,
            (job.seed, job.runs.start, runs, last + 1, runs, STRETCH, *self._kernel.sizes),
            (first, last, 0, 0),
            np.zeros(1, np.int64),
            job.numbers.places,
            job.varying,
            job.numbers.shared[None].copy(),
            self._states,
            self._tapes,
            nothing,
            nothing[0],
            nothing[0],
            self._totals,
            job.work,
            job.control.flag,
            job.control.counter(),
        )

    def words(self, slot: str) -> NDArray[np.uint32]:
        """[strip, lane], of a slot with 32 bits."""
        return np.asarray(self.strips[:, self._kernel.slots[slot] :][:, : 4 * host().strip].view(np.uint32))


def tried_pulls(kernel: CpuKernel, job: Job, numbers: int, steps: Ints) -> Ints:
    """[step, try]: the arm pulled at each of the rising `steps` of the job's one run, with new luck for each try."""
    strips = min(_MOST_BYTES, _MOST_COPIED // len(steps)) // kernel.state_bytes
    others = job._replace(seed=job.seed ^ 1, runs=range(min(max(1, strips) * host().strip, _MOST_TRIES)))
    run, tries, pulls, played = _Block(kernel, job, numbers), _Block(kernel, others, numbers), [], 0
    luck = [tries.words(slot) for slot in stream_slots(STREAM) if slot in kernel.slots]
    tries.play(1, 1)  # which seeds them
    for step in steps.tolist():
        if step > 1:
            run.play(played + 1, played := step - 1)
            own = [words.copy() for words in luck]
            tries.strips[:] = run.strips[0]  # all its lanes hold the one run
            for words, kept in zip(luck, own, strict=True):
                words[:] = kept
            tries.play(step, step)
        pulls.append(tries.words(PULL).flatten())
    return np.array(pulls, np.int64)
