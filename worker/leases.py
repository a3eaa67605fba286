"""A worker's place on the list of workers and its leases on chunks, which a thread of its own renews."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from banditgrid.core.drivers.control import Control
from banditgrid.core.running.chunks import work
from banditgrid.settings import Settings
from banditgrid.store.chunks import Chunks, Claim
from banditgrid.store.database import Database
from banditgrid.store.errors import Unavailable
from banditgrid.store.experiments import Experiments
from banditgrid.store.workers import WorkerInfo, Workers
from banditgrid.worker.logs import unrepeating_log
from banditgrid.worker.plans import Plans
from banditgrid.worker.transport import Listener

log = unrepeating_log(__name__)


class Leases:
    """`on_joining` is called before the worker is first listed, once it has the speed of the last one on its host."""

    def __init__(
        self,
        database: Database,
        plans: Plans,
        settings: Settings,
        worker: WorkerInfo,
        announce: Listener,
        on_joining: Callable[[], None],
    ) -> None:
        self._chunks, self._workers, self._experiments = Chunks(database), Workers(database), Experiments(database)
        self._plans, self._settings, self._worker = plans, settings, worker
        self._announce, self._on_joining = announce, on_joining
        self._held: dict[Claim, Control] = {}
        self._held_since_report: dict[Claim, Control] = {}
        self._reported_at = time.monotonic()
        self.joined, self.stopped, self._closed = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_renewing, name="banditgrid-leases", daemon=True)
        self._thread.start()

    def hold(self, claim: Claim) -> Control:
        """The control is stopped if the lease is lost."""
        control = self._held[claim] = self._held_since_report[claim] = Control()
        if self.stopped.is_set():
            control.stop()
        return control

    def drop(self, claim: Claim) -> None:
        self._held.pop(claim, None)

    def stop(self) -> None:
        """Stop the work on all chunks, held now or later. Their leases are renewed until they are dropped."""
        self.stopped.set()
        for control in self._held.copy().values():
            control.stop()

    def close(self) -> None:
        """Leave the list of workers."""
        self._closed.set()
        self._thread.join()
        with suppress(Unavailable):
            self._workers.leave(self._worker)
        self._announce(None)

    def _keep_renewing(self) -> None:
        while True:
            try:
                self.renew()
            except Unavailable as error:
                log.warning("%s", error)
            except Exception:
                log.exception("could not renew leases")
            if self._closed.wait(self._settings.beat_seconds):
                return

    def _part_done(self, claim: Claim, control: Control) -> float:
        if not control.work_done:
            return 0.0
        return min(1.0, control.work_done / work(self._plans.open(claim.experiment).plan, claim.chunk))

    def _report_compiling(self) -> None:
        """So that it does not pass for a slow pace in the time left."""
        since, self._reported_at = self._reported_at, time.monotonic()
        recent, self._held_since_report = self._held_since_report, self._held.copy()
        if slowed := {claim.experiment for claim, control in recent.copy().items() if control.compiled_since(since)}:
            self._experiments.restart_pace(slowed)

    def renew(self) -> None:
        if joining := not self.joined.is_set():
            if last := self._workers.last_on(self._worker.host):
                self._worker.speed = last.speed
            self._on_joining()
            for id, experiment in self._chunks.recover_from_crash(self._worker.name):
                log.warning("experiment=%s chunk=%d was being played when this worker's process died", experiment, id)
            self.joined.set()
        held = self._held.copy()
        progress = {claim.id: self._part_done(claim, control) for claim, control in held.items()}
        lost = self._chunks.renew(self._worker, progress, self._settings.lease_seconds)
        for claim, control in held.items():
            if claim.id in lost:
                control.stop()
        self._report_compiling()
        if joining:
            log.info("worker=%s joined with %d threads", self._worker.name, self._worker.threads)
            self._announce(None)
