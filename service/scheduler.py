"""Keeps one message waiting for each worker, shared fairly, and mends what faults leave behind.

It keeps no state of its own and every change it makes is conditional, so any number may run at once.
"""

import heapq
import logging
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from banditgrid.core.spec.agent import policies
from banditgrid.core.version import ENGINE_VERSION
from banditgrid.settings import Settings
from banditgrid.store.chunks import MOST_ATTEMPTS, Chunks, Tally
from banditgrid.store.database import Database, Record
from banditgrid.store.errors import NotFound, Unavailable
from banditgrid.store.experiments import Experiments
from banditgrid.store.workers import Member, Workers
from banditgrid.worker.plans import Plans
from banditgrid.worker.runner import describe_error
from banditgrid.worker.transport import Transport, TransportDown

log = logging.getLogger(__name__)


def share(places: int, in_flight: Mapping[str, int], wanted: Mapping[str, int]) -> Counter[str]:
    """Give each place to the experiment with the fewest chunks in flight; among equals, to the first in `wanted`."""
    line = sorted((in_flight.get(id, 0), rank, id) for rank, id in enumerate(wanted) if wanted[id] > 0)
    given: Counter[str] = Counter()
    for _ in range(places):
        if not line:
            break
        count, rank, id = heapq.heappop(line)
        given[id] += 1
        if given[id] < wanted[id]:
            heapq.heappush(line, (count + 1, rank, id))
    return given


class Scheduler:
    def __init__(
        self, database: Database, plans: Plans, transport: Transport, settings: Settings, shared: bool
    ) -> None:
        self.shared = shared
        self.obstacle: str | None = None  # to sending, when that was last tried
        self._chunks = Chunks(database)
        self._experiments = Experiments(database)
        self._workers = Workers(database)
        self._plans = plans
        self._transport = transport
        self._settings = settings
        self._own: set[str] = set()
        self._woken = threading.Event()
        self._closed = False
        # Workers cannot renew while the database is down, so after any gap in which it may have been, they get one
        # more lease to do so. A start counts as a gap, except embedded, where old leases are those of dead processes.
        self._last_turn = time.monotonic()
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

    def take_up(self, id: str) -> None:
        if not self.shared:
            self._own.add(id)
        self.wake()

    def covers(self, id: str) -> bool:
        return self.shared or id in self._own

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
        demand, tallies = self._chunks.survey()
        now, lease = time.monotonic(), self._settings.lease_seconds
        if now - self._last_turn > lease / 2:
            self._lenient_until = now + lease
        self._last_turn = now
        if not demand:
            return
        self._end(demand, tallies)
        if now > self._lenient_until and any(tally.state == "running" and tally.overdue for tally in tallies):
            self._note(self._chunks.expire_leases(), "outlived its lease")
        live = self._workers.live()
        crews: dict[str, list[Member]] = {}
        for member in self._transport.reachable(live):
            crews.setdefault(member.queue, []).append(member)
        waiting = Counter[str | None]()
        for tally in tallies:
            waiting[tally.holder] += tally.number * (tally.state == "queued")
        manned = {member.queue for member in live}
        overdue = {tally.holder for tally in tallies if tally.state == "queued" and tally.overdue and tally.holder}
        lost = [q for q in overdue if q not in manned or (q in crews and self._backlog(q) < waiting[q])]
        if lost:
            self._note(self._chunks.forget_overdue_messages(lost), "is to be sent again")
        for queue, crew in crews.items():
            self._fill(queue, crew[0], len(crew) - waiting[queue], demand, tallies)

    def _backlog(self, queue: str) -> int:
        """Messages that cannot be counted count as lost: sending one twice is harmless, and waiting may never end."""
        try:
            return self._transport.backlog(queue)
        except TransportDown as error:
            log.warning("%s", error)
            return 0

    def _end(self, demand: Sequence[Record], tallies: Sequence[Tally]) -> None:
        busy = {tally.experiment for tally in tallies}
        for row in demand:
            if not row.uncut and row.id not in busy and self._experiments.succeed(row.id):
                log.info("experiment=%s succeeded", row.id)
                self._transport.announce(row.id)
        for tally in tallies:
            if tally.state == "pending" and tally.attempts >= MOST_ATTEMPTS:
                cause = self._chunks.last_error(tally.experiment)
                self._fail(tally.experiment, f"a chunk failed {MOST_ATTEMPTS} times, the last time because: {cause}")

    def _fail(self, id: str, error: str) -> None:
        log.warning("experiment=%s failed: %s", id, error)
        self._experiments.end(id, "failed", error)
        self._transport.announce(id)

    def _note(self, changed: Sequence[Record], what: str) -> None:
        for id, experiment in changed:
            log.info("experiment=%s chunk=%d %s", experiment, id, what)
            self.wake()

    def _fill(self, queue: str, kind: Member, places: int, demand: Sequence[Record], tallies: Sequence[Tally]) -> None:
        if places <= 0:
            return
        wanted = {
            row.id: row.uncut for row in demand if self._can_cut(row) and kind.can_play(row.engine_version, row.needs)
        }
        in_flight = Counter[str]()
        for tally in tallies:
            if tally.state != "pending":
                in_flight[tally.experiment] += tally.number
            elif tally.experiment in wanted:
                wanted[tally.experiment] += tally.number
        for id, count in share(places, in_flight, wanted).items():
            for chunk in self._queue(id, queue, count):
                self._transport.send(queue, chunk)
                self.obstacle = None

    def _can_cut(self, row: Record) -> bool:
        return self.covers(row.id) and row.engine_version == ENGINE_VERSION and row.needs.keys() <= policies().keys()

    def _queue(self, id: str, queue: str, count: int) -> list[int]:
        try:
            return self._chunks.queue(id, *self._plans.open(id), queue, count, 2 * self._settings.beat_seconds)
        except Unavailable:
            raise
        except NotFound:
            return []
        except Exception as error:  # or it would stay first in line for ever
            self._fail(id, f"it could not be cut into chunks: {describe_error(error)}")
            return []
