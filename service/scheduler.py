"""Keeps one message waiting for each worker, shared fairly, and mends what faults leave behind.

It keeps no state that matters and every change it makes is conditional, so any number may run at once.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from banditgrid.core.spec.plugins import supplied
from banditgrid.core.spec.register import fingerprints, policies
from banditgrid.core.version import BUILT_IN, ENGINE_VERSION, code_difference, still_plays, supplied_among
from banditgrid.service import sizing
from banditgrid.service.shares import Demand, FairShares
from banditgrid.settings import Settings
from banditgrid.store.chunks import MOST_ATTEMPTS, ChunkCount, Chunks
from banditgrid.store.clock import TICK_SECONDS
from banditgrid.store.database import Database, Record
from banditgrid.store.errors import NotFound, Unavailable
from banditgrid.store.experiments import Experiments
from banditgrid.store.workers import WorkerInfo, Workers
from banditgrid.worker.logs import unrepeating_log
from banditgrid.worker.plans import Plans
from banditgrid.worker.runner import describe_error
from banditgrid.worker.transport import Transport, TransportDown

log = unrepeating_log(__name__)


def other_code(experiment: Record) -> str | None:
    """Why this process cannot play an experiment's games, if it cannot."""
    plug_ins = {policy: fingerprint for policy, fingerprint in experiment.needs.items() if fingerprint != BUILT_IN}
    own = fingerprints() if plug_ins else {}
    return code_difference(experiment.engine_version, plug_ins, ENGINE_VERSION, own) or supplied.missing(plug_ins)


class Queue(NamedTuple):
    """The workers of one kind, and the messages that wait for them."""

    name: str
    workers: list[WorkerInfo]
    waiting: int
    playing: int

    @property
    def places(self) -> int:
        return len(self.workers) - self.waiting

    @property
    def idle(self) -> int:
        """Workers with no chunk in hand or in sight; below 0, messages that wait for a busy worker."""
        return self.places - self.playing


def _queues(workers: Sequence[WorkerInfo], counts: Sequence[ChunkCount]) -> dict[str, Queue]:
    kinds: dict[str, list[WorkerInfo]] = {}
    for worker in workers:
        kinds.setdefault(worker.queue, []).append(worker)
    playing, waiting = {count.holder for count in counts if count.state == "running"}, Counter[str | None]()
    for count in counts:
        waiting[count.holder] += count.number * (count.state == "queued")
    return {
        name: Queue(name, own, waiting[name], sum(worker.name in playing for worker in own))
        for name, own in kinds.items()
    }


class Scheduler:
    def __init__(
        self, database: Database, plans: Plans, transport: Transport, settings: Settings, covers: Callable[[str], bool]
    ) -> None:
        self.obstacle: str | None = None  # to sending, when that was last tried
        self._chunks = Chunks(database)
        self._experiments = Experiments(database)
        self._workers = Workers(database)
        self._plans = plans
        self._transport = transport
        self._settings = settings
        self._covers = covers
        self._shares = FairShares()
        self._woken = threading.Event()
        self._closed = False
        # Workers cannot renew while the database is down, so after any gap in which it may have been, they get one
        # more lease to do so. A start counts as a gap, except embedded, where old leases are those of dead processes.
        self._last_turn = self._last_tick = time.monotonic()
        self._lenient_until = self._last_turn + (settings.lease_seconds if settings.broker_url else 0)
        self._thread = threading.Thread(target=self._keep_turning, name="banditgrid-scheduler", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._woken.set()

    def _keep_turning(self) -> None:
        while not self._closed:
            self._woken.clear()
            try:
                self._turn()
            except Unavailable as error:
                self._last_turn = -float("inf")
                log.warning("%s", error)
            except TransportDown as error:
                self.obstacle = f"waiting for the broker. {error}"
                log.warning("%s", error)
            except Exception:
                log.exception("the scheduler's turn failed")
            self._woken.wait(self._settings.beat_seconds / 2)

    def _turn(self) -> None:
        demand, counts = self._chunks.survey()
        now, lease = time.monotonic(), self._settings.lease_seconds
        if now - self._last_turn > lease / 2:
            self._lenient_until = now + lease
        self._last_turn = now
        if not demand:
            return
        self._end(demand, counts)
        if now - self._last_tick >= TICK_SECONDS and any(count.state == "running" for count in counts):
            self._last_tick = now
            self._experiments.tick()
        if now > self._lenient_until and any(count.state == "running" and count.overdue for count in counts):
            self._note(self._chunks.expire_leases(), "outlived its lease")
        live = self._workers.live()
        if not self._settings.broker_url:
            self._end_unplayable(demand, live)
        queues = _queues(self._transport.reachable(live), counts)
        self._resend_lost(queues, live, counts)
        self._hand_out(queues, demand, counts)

    def _resend_lost(
        self, queues: Mapping[str, Queue], live: Sequence[WorkerInfo], counts: Sequence[ChunkCount]
    ) -> None:
        staffed = {worker.queue for worker in live}
        overdue = {count.holder for count in counts if count.state == "queued" and count.overdue and count.holder}
        lost = [q for q in overdue if q not in staffed or (q in queues and self._backlog(q) < queues[q].waiting)]
        if lost:
            self._note(self._chunks.forget_overdue_messages(lost), "is to be sent again")

    def _hand_out(self, queues: Mapping[str, Queue], demand: Sequence[Record], counts: Sequence[ChunkCount]) -> None:
        """First to workers that have nothing to do, and among those to the strongest."""
        workers = [worker for queue in queues.values() for worker in queue.workers]
        for queue in sorted(queues.values(), key=lambda queue: (queue.idle <= 0, -queue.workers[0].power)):
            if queue.places > 0:
                kind = queue.workers[0]
                own = [row for row in demand if self._can_cut(row) and kind.can_play(row.engine_version, row.needs)]
                if not self._fill(queue, own, counts, workers) and queue.idle > 0:
                    self._take_back({row.id for row in own}, {q.name for q in queues.values() if q.idle < 0}, counts)

    def _backlog(self, queue: str) -> int:
        """Messages that cannot be counted count as lost: sending one twice is harmless, and waiting may never end."""
        try:
            return self._transport.backlog(queue)
        except TransportDown as error:
            log.warning("%s", error)
            return 0

    def _end(self, demand: Sequence[Record], counts: Sequence[ChunkCount]) -> None:
        busy = {count.experiment for count in counts}
        for row in demand:
            if row.id not in busy and self._experiments.succeed(row.id):
                log.info("experiment=%s succeeded", row.id)
                self._transport.announce(row.id)
        for count in counts:
            if count.state == "pending" and count.attempts >= MOST_ATTEMPTS:
                cause = self._chunks.last_error(count.experiment)
                self._fail(count.experiment, f"a chunk failed {MOST_ATTEMPTS} times, the last time because: {cause}")

    def _end_unplayable(self, demand: Sequence[Record], live: Sequence[WorkerInfo]) -> None:
        """Without a broker, no worker with other code will ever join. A supplied policy waits for its user."""
        for row in demand:
            difference = self._covers(row.id) and not supplied_among(row.needs) and other_code(row)
            if difference and not any(worker.can_play(row.engine_version, row.needs) for worker in live):
                self._fail(row.id, f"it cannot be played here: {difference}")

    def _fail(self, id: str, error: str) -> None:
        log.warning("experiment=%s failed: %s", id, error)
        self._experiments.end(id, "failed", error)
        self._transport.announce(id)

    def _note(self, changed: Sequence[Record], what: str) -> None:
        for id, experiment in changed:
            log.info("experiment=%s chunk=%d %s", experiment, id, what)
            self.wake()

    def _fill(
        self, queue: Queue, demand: Sequence[Record], counts: Sequence[ChunkCount], workers: Sequence[WorkerInfo]
    ) -> bool:
        """Returns whether any of these experiments had work to send."""
        in_flight, pending = Counter[str](), {}
        for count in counts:
            if count.state == "pending":
                pending[count.experiment] = count.share
            else:
                in_flight[count.experiment] += count.number
        wanting = {row.id: row for row in demand if row.id in pending}
        sent = 0
        left = {id: row.seconds * pending[id] for id, row in wanting.items()}
        line = [Demand(row.id, row.owner, left.get(row.id), in_flight[row.id]) for row in demand]
        for id, given in self._shares.give(queue.places, line).items():
            able = [worker for worker in workers if worker.can_play(wanting[id].engine_version, wanting[id].needs)]
            for chunk in self._queue(id, queue, given, pending[id], able):
                self._transport.send(queue.name, chunk)
                self.obstacle, sent = None, sent + 1
        if 0 < sent < queue.places:  # an experiment had less than its share, so others can have more
            self.wake()
        return bool(wanting)

    def _take_back(self, experiments: Collection[str], busy: Collection[str], counts: Sequence[ChunkCount]) -> None:
        """No chunk waits for a busy kind of worker while another kind has nothing to do."""
        for count in counts:
            if count.state == "queued" and count.holder in busy and count.experiment in experiments:
                self._note(self._chunks.take_back(count.experiment, str(count.holder)), "goes to an idle worker")

    def _can_cut(self, row: Record) -> bool:
        known = {*policies(), *supplied_among(row.needs)}  # the only worker for those is this process's own
        return self._covers(row.id) and still_plays(row.engine_version) and row.needs.keys() <= known

    def _queue(self, id: str, queue: Queue, places: int, pending: float, workers: Sequence[WorkerInfo]) -> list[int]:
        try:
            workload, takers = self._plans.open(id), queue.workers
            seconds = sizing.chunk_work(workload.plan, pending, takers, workers, self._settings.chunk_seconds)
            split = partial(workload.split, seconds=seconds, threads=takers[0].threads)
            return self._chunks.queue(id, split, queue.name, places, 2 * self._settings.beat_seconds)
        except Unavailable:
            raise
        except NotFound:
            return []
        except Exception as error:  # or it would stay first in line for ever
            self._fail(id, f"it could not be cut into chunks: {describe_error(error)}")
            return []
