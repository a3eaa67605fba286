"""The one way in, for the API and for embedded use alike."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self, get_args

from banditgrid.core.running.chunks import first_round
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.agent import policies
from banditgrid.core.spec.model import Spec
from banditgrid.core.studies.exact.study import exact_obstacle
from banditgrid.core.version import ENGINE_VERSION
from banditgrid.service import sizing
from banditgrid.service.scheduler import Scheduler, other_code
from banditgrid.settings import Settings
from banditgrid.store.chunks import Chunks
from banditgrid.store.database import Database, Record
from banditgrid.store.errors import OtherCode
from banditgrid.store.experiments import Experiments
from banditgrid.store.models import (
    UNFINISHED,
    Counts,
    Estimate,
    Experiment,
    ExperimentList,
    Progress,
    State,
    Status,
    Worker,
)
from banditgrid.store.pages import Pages
from banditgrid.store.workers import WorkerInfo, Workers
from banditgrid.worker.embedded import Embedded
from banditgrid.worker.plans import Plans, Workload
from banditgrid.worker.runner import describe_self
from banditgrid.worker.transport import Transport

if TYPE_CHECKING:
    from banditgrid.store.results import Results

_REMEDY = "Put that code back, or submit the spec anew"
_LOOK_AGAIN_SECONDS = 0.25  # an ending is announced at once, unless Redis is down or another process brought it about


class Service:
    """Use it in a `with` block, or call `close`, which hands back the chunks that are being played.

    Reading starts nothing. `submit` and `resume` start work on that one experiment, and `serve` on all of them: on this
    process's threads, or through the broker if one is set. Every call may raise `Unavailable`.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._database = Database(settings.database_url, settings.home)
        self._experiments = Experiments(self._database)
        self._workers = Workers(self._database)
        self._plans = Plans(self._experiments)
        self._listeners: set[Callable[[str], object]] = set()
        self._scheduler: Scheduler | None = None
        self._starting = threading.Lock()
        self._closing = ExitStack()
        self._closing.callback(self._database.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    def serve(self) -> None:
        """Work on every unfinished experiment, whoever submitted it. Call it first; the servers need not be up."""
        self._start(shared=True)

    def submit(self, spec: Spec, idempotency_key: str | None = None) -> Experiment:
        """Raises SpecError, KeyReused or TooManyUnfinished."""
        limits = self.settings.limits
        plan = Plan(spec.seeded(), limits)
        work = Workload(plan).measured(first_round(plan))
        scheduler = self._start(shared=False)
        id = self._experiments.add(spec, plan, work, idempotency_key, limits.unfinished)
        scheduler.take_up(id)
        return self.get(id)

    def resume(self, id: str) -> Experiment:
        """Go on with an experiment that was interrupted, cancelled or failed. Finished chunks are not played again.

        Raises OtherCode if neither this process nor a live worker has the code that began it.
        """
        row = self._experiments.get(id)
        fit = (one for one in self._workers.live() if one.shared and one.can_play(row.engine_version, row.needs))
        if (
            row.status != "succeeded"
            and other_code(row)
            and not ((row.status in UNFINISHED and row.in_hand) or any(fit))
        ):
            raise OtherCode(f"experiment {id} cannot go on: {other_code(row)}. {_REMEDY}")
        self._experiments.reopen(id, self.settings.limits.unfinished)
        if not (experiment := self.get(id)).ended:
            self._start(shared=False).take_up(id)
            return self.get(id)
        return experiment

    def estimate(self, spec: Spec) -> Estimate:
        plan = Plan(spec.seeded(), self.settings.limits)
        obstacle = exact_obstacle(plan)
        return Estimate(
            cells=plan.cells,
            pulls=plan.pulls,
            result_bytes=plan.result_bytes,
            seconds=sizing.seconds(plan, self._available_workers()),
            exact_possible=obstacle is None,
            exact_obstacle=obstacle,
        )

    def get(self, id: str) -> Experiment:
        """Raises NotFound, as does every call that takes an id."""
        return Experiment(**self._describe([self._experiments.get(id)])[0])

    def states(self, ids: Collection[str]) -> dict[str, State]:
        """Those of these experiments that exist, without their specs."""
        return {fields["id"]: State(**fields) for fields in self._describe(self._experiments.states(ids))}

    def wait(self, id: str, seconds: float) -> Experiment:
        """The experiment, as soon as it has ended or `seconds` have passed."""
        deadline = time.monotonic() + seconds
        announced = threading.Event()
        with self.listening(lambda ended: announced.set() if ended == id else None):
            while not (experiment := self.get(id)).ended and (left := deadline - time.monotonic()) > 0:
                announced.wait(min(left, _LOOK_AGAIN_SECONDS))
                announced.clear()
        return experiment

    @contextmanager
    def listening(self, listener: Callable[[str], object]) -> Iterator[None]:
        """Call `listener`, on any thread, with the id of each experiment that ends. A call can be lost, so poll too."""
        self._listeners.add(listener)
        try:
            yield
        finally:
            self._listeners.discard(listener)

    def cancel(self, id: str) -> Experiment:
        """An experiment that has ended stays as it is."""
        self._experiments.end(id, "cancelled")
        self._hear(id)
        return self.get(id)

    def delete(self, id: str) -> None:
        self._experiments.end(id, "cancelled")
        self._experiments.delete(id)
        self._hear(id)

    def plan(self, id: str) -> Plan:
        """Raises OtherCode."""
        if difference := other_code(self._experiments.get(id)):
            raise OtherCode(f"the games of experiment {id} cannot be played again: {difference}. {_REMEDY}")
        return self._plans.open(id).plan

    def results(self, id: str) -> "Results":
        from banditgrid.store.results import Results  # only those who read results wait for Arrow to load

        pages = Pages(self._database, id)
        return Results(self.get(id), self._plans.manifest(id), pages, self.settings.limits, lambda: self.plan(id))

    def check_ready(self) -> None:
        """Raises unless experiments can be accepted and read, which takes the database but not the broker."""
        self._experiments.states([])

    def counts(self) -> Counts:
        experiments = dict.fromkeys(get_args(Status), 0) | self._experiments.counts()
        return Counts(experiments=experiments, chunks=Chunks(self._database).counts(), workers=self.workers())

    def _start(self, shared: bool) -> Scheduler:
        with self._starting:
            if self._scheduler is None:
                transport = self._closing.enter_context(closing(self._transport(shared)))
                self._scheduler = Scheduler(self._database, self._plans, transport, self.settings, shared)
                self._scheduler.start()
                self._closing.callback(self._scheduler.close)
            return self._scheduler

    def _transport(self, shared: bool) -> Transport:
        if not self.settings.broker_url:
            return Embedded(self._database, self._plans, self.settings, shared, self._hear)
        from banditgrid.worker.broker import Broker  # embedded commands are spared importing Celery

        broker = Broker(self.settings.broker_url)
        broker.listen(self._hear)
        return broker

    def _hear(self, ended: str | None) -> None:
        """There may be room for another chunk, and perhaps an experiment has ended."""
        if self._scheduler:
            self._scheduler.wake()
        if ended:
            for listener in tuple(self._listeners):
                listener(ended)

    def _available_workers(self) -> Sequence[WorkerInfo]:
        """The workers that a new experiment can count on."""
        if self.settings.broker_url:
            return [worker for worker in self._workers.live() if worker.shared]
        own = describe_self(self.settings, shared=False)
        if last := self._workers.last_on(own.host):
            own.speed = last.speed
            if self.settings.device != "cpu":
                own.device, own.power = last.device, last.power
        return [own]

    def _describe(self, rows: Sequence[Record]) -> Sequence[dict[str, Any]]:
        idle = [row for row in rows if row.status in UNFINISHED and not row.in_hand]
        live = self._workers.live() if idle else []
        waiting = {row.id: self._why_waiting(row, live) for row in idle}
        return [
            row._asdict()
            | {
                "progress": _progress(row),
                "other_code": other_code(row),
                "waiting": waiting.get(row.id),
            }
            for row in rows
        ]

    def _why_waiting(self, row: Record, live: Sequence[WorkerInfo]) -> str | None:
        workers = [worker for worker in live if worker.shared]
        if not self.settings.broker_url and self._scheduler and self._scheduler.covers(row.id):
            workers.append(describe_self(self.settings, shared=False))
        if row.engine_version != ENGINE_VERSION:
            return f"it was begun by engine version {row.engine_version}, not this {ENGINE_VERSION}: submit it again"
        if any(worker.can_play(row.engine_version, row.needs) for worker in workers):
            if self.settings.broker_url and not row.needs.keys() <= policies().keys():
                return f"the API cannot cut it into chunks: {other_code(row)}"
            return self._scheduler.obstacle if self._scheduler else None
        if workers:
            return (
                f"waiting for a worker with engine version {row.engine_version} and the same source of "
                f"{', '.join(row.needs)} as at submission; no live worker has that"
            )
        if self.settings.broker_url:
            return "waiting for a worker: none is live. Start one with `banditgrid worker`"
        return f"waiting for a worker: nothing is running it. Go on with `banditgrid resume {row.id}`"

    def workers(self) -> Sequence[Worker]:
        return [Worker(**asdict(worker)) for worker in self._workers.live()]

    def list(self, limit: int = 50, cursor: str | None = None, status: Status | None = None) -> ExperimentList:
        """Newest first. Raises QueryError for a cursor that is not one."""
        rows, next = self._experiments.newest(limit, cursor, status)
        return ExperimentList(items=[Experiment(**fields) for fields in self._describe(rows)], next=next)


def _progress(row: Record) -> Progress:
    # Under `precision` it can succeed long before the last pull. Rounding hides what sums in other orders leave.
    fraction = 1.0 if row.status == "succeeded" else min(1.0, max(0.0, round(row.share_done, 12)))
    return Progress(fraction=fraction, pulls_done=int(row.pulls_done), pulls_total=row.pulls_total)
