"""Playing chunks: claim, play under a lease, and store while the next one plays."""

import math
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from banditgrid.core.drivers.control import Control
from banditgrid.core.errors import DeviceError, SimulationError, Stopped
from banditgrid.core.pool import interruptible
from banditgrid.core.results.partial import Partial
from banditgrid.core.running.chunks import next_round
from banditgrid.core.running.devices import Devices
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import Finished, conclude, play
from banditgrid.core.spec.register import fingerprints
from banditgrid.core.version import ENGINE_VERSION
from banditgrid.settings import Settings
from banditgrid.store.chunks import Chunks, Claim
from banditgrid.store.commits import Commits
from banditgrid.store.database import Database
from banditgrid.store.errors import NotFound, Unavailable
from banditgrid.store.experiments import Experiments
from banditgrid.store.workers import WorkerInfo
from banditgrid.worker.leases import Leases
from banditgrid.worker.logs import unrepeating_log
from banditgrid.worker.plans import Plans
from banditgrid.worker.speed import Speedometer, first_guess
from banditgrid.worker.transport import Listener

log = unrepeating_log(__name__)
T = TypeVar("T")


def describe_self(settings: Settings, shared: bool) -> WorkerInfo:
    host = socket.gethostname()
    name = f"{host}-{os.getpid()}-{secrets.token_hex(2)}"
    threads, speed = settings.threads, first_guess()
    return WorkerInfo(
        name, host, name, shared, threads, ENGINE_VERSION, fingerprints(), speed=speed, power=speed * threads
    )


class Runner:
    def __init__(
        self, database: Database, plans: Plans, settings: Settings, worker: WorkerInfo, announce: Listener
    ) -> None:
        self._chunks = Chunks(database)
        self._commits = Commits(database)
        self._experiments = Experiments(database)
        self._plans = plans
        self._settings = settings
        self._worker = worker
        self._announce = announce
        self._speedometer = Speedometer(worker)
        self._devices = Devices(settings.device, settings.threads)
        if worker.device != "cpu" or settings.device == "cuda":  # otherwise not before a job is large enough
            self._devices.look()
        self._aside: dict[threading.Thread, int] = {}  # those that play long games, and the threads that each uses
        self._failures_in_a_row = 0
        self._storing: threading.Thread | None = None
        self._leases = Leases(database, plans, settings, worker, announce, self._note_device)

    def run(self, id: int) -> None:
        """Play the chunk that a message names. A message that cannot be acted on is dropped: it will be sent again."""
        if not self._leases.joined.wait(self._settings.beat_seconds) or self._leases.stopped.is_set():
            return
        try:
            claim = self._chunks.claim(id, self._worker, self._settings.lease_seconds)
        except Unavailable as error:
            log.warning("chunk=%d not claimed: %s", id, error)
            return
        if claim is None:
            return
        control = self._leases.hold(claim)
        self._announce(None)
        # A retry runs alone, so that if it crashes this process again, no other chunk loses an attempt with it.
        alone = claim.attempt > 1
        if alone:
            self._finish_storing()
        with self._releasing_on_error(claim):
            free = self._settings.threads - sum(self._aside.copy().values())
            if not alone and (needed := self._threads_if_long(claim)) < free:
                thread = threading.Thread(target=self._play_aside, args=[claim, control, needed], daemon=True)
                self._aside[thread] = needed
                thread.start()
                return
            partials = [] if claim.chunk.is_conclusion else self._play(claim, control, free)
            self._finish_storing()
            self._storing = threading.Thread(target=self._store, args=[claim, partials], daemon=True)
            self._storing.start()
        if alone:
            self._finish_storing()
        if self._failures_in_a_row:  # a broken worker must not be quick enough to use up a chunk's attempts by itself
            self._leases.stopped.wait(
                min(0.02 * 2 ** min(self._failures_in_a_row, 10), self._settings.lease_seconds / 4)
            )

    def stop(self) -> None:
        """Hand back the chunk that is being played, and take no more. Any thread may call this."""
        self._leases.stop()

    def close(self) -> None:
        """Store what has been played, and leave the list of workers."""
        self.stop()
        for thread in self._aside.copy():
            thread.join()
        self._finish_storing()
        self._leases.close()

    def _note_device(self) -> None:
        self._speedometer.use(self._devices.name)

    def _plan(self, claim: Claim) -> Plan:
        return self._through_outages(lambda: self._plans.open(claim.experiment).plan)

    def _threads_if_long(self, claim: Claim) -> int:
        """The threads that a chunk can use, if its games take longer than a chunk should. Otherwise all of them."""
        plan, chunk = self._plan(claim), claim.chunk
        if chunk.is_conclusion or plan.costs.longest <= self._settings.chunk_seconds or self._settings.device == "cuda":
            return self._settings.threads
        return len(chunk.playing()) * math.ceil((chunk.stop_run - chunk.first_run) / int(plan.variants.widths.min()))

    def _play_aside(self, claim: Claim, control: Control, threads: int) -> None:
        """The other threads go on with other chunks meanwhile."""
        with self._releasing_on_error(claim):
            self._store(claim, self._play(claim, control, threads))
        del self._aside[threading.current_thread()]

    def _play(self, claim: Claim, control: Control, threads: int) -> list[Partial]:
        """After a cancel this waits for any compiling, so that it cannot pile up. A worker that leaves does not."""
        return interruptible(lambda: self._play_here(claim, control, threads), self._leases.stopped)

    def _play_here(self, claim: Claim, control: Control, threads: int) -> list[Partial]:
        plan, chunk = self._plan(claim), claim.chunk
        if plan.dataset:
            self._through_outages(plan.dataset.records)  # now, so that it does not count against the speed
        gpu = self._devices.gpu_for(plan, len(chunk.playing()) * (chunk.stop_run - chunk.first_run))
        self._note_device()
        start = time.perf_counter()
        partials = [play(plan, part, threads, control, gpu) for part in chunk.subtrees()]
        seconds = time.perf_counter() - start
        self._speedometer.record(plan, chunk, seconds, gpu is not None)
        log.info(
            "experiment=%s chunk=%d attempt=%d played in %.3f s", claim.experiment, claim.id, claim.attempt, seconds
        )
        return partials

    def _finish_storing(self) -> None:
        if self._storing:
            self._storing.join()

    def _store(self, claim: Claim, partials: list[Partial]) -> None:
        with self._releasing_on_error(claim):
            conclusion = self._through_outages(lambda: self._commit(claim, partials))
            self._failures_in_a_row = 0
            self._leases.drop(claim)
            if conclusion:
                self._leases.hold(conclusion)
                self._store(conclusion, [])
            self._announce(None)

    def _commit(self, claim: Claim, partials: list[Partial]) -> Claim | None:
        if partials and not claim.chunk.is_whole:
            return self._commits.part(claim, partials, self._worker.name, self._settings.lease_seconds)
        workload = self._plans.open(claim.experiment)
        plan = workload.plan
        outcome = conclude(plan, claim.chunk, partials or self._commits.parts(claim))
        if isinstance(outcome, Finished):
            self._commits.results(claim, plan.manifest, outcome.tables)
        else:
            self._commits.next_round(claim, outcome.partial, workload.measured(next_round(plan, outcome)))
        return None

    def _through_outages(self, action: Callable[[], T]) -> T:
        """Wait out a database outage, which is no fault of the chunk's and no reason to throw its work away."""
        while True:
            try:
                return action()
            except Unavailable as error:
                log.warning("%s", error)
                if self._leases.stopped.wait(self._settings.beat_seconds):
                    raise Stopped from None

    @contextmanager
    def _releasing_on_error(self, claim: Claim) -> Iterator[None]:
        """Let go of a chunk if anything goes wrong with it."""
        try:
            yield
        except Exception as error:
            self._leases.drop(claim)
            with suppress(Unavailable):  # then its lease runs out
                self._release(claim, error)

    def _release(self, claim: Claim, error: Exception) -> None:
        label = f"experiment={claim.experiment} chunk={claim.id} attempt={claim.attempt}"
        if isinstance(error, Stopped | NotFound):
            log.info("%s handed back", label)
            self._chunks.hand_back(claim.id, self._worker.name)
        elif isinstance(error, DeviceError):
            self._devices.failed(error)
            self._note_device()
            self._leases.renew()  # so that the chunk is cut for the power that is left
            self._chunks.hand_back(claim.id, self._worker.name)
        elif isinstance(error, SimulationError):
            log.info("%s ends the experiment: %s", label, error)
            self._experiments.end(claim.experiment, "failed", str(error))
            self._chunks.hand_back(claim.id, self._worker.name)
        else:
            log.warning("%s failed", label, exc_info=error)
            self._failures_in_a_row += 1
            self._chunks.fail(claim.id, self._worker.name, describe_error(error))
        self._announce(claim.experiment if isinstance(error, SimulationError) else None)


def describe_error(error: Exception) -> str:
    """Short, and fit for a text column."""
    return f"{type(error).__name__}: {error}"[:2000].replace("\0", "").encode(errors="replace").decode()
