"""The one way in, for the API and for embedded use alike."""

import threading
import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import IO, TYPE_CHECKING, Self, get_args

from banditgrid.core.errors import QueryError
from banditgrid.core.running.chunks import first_round
from banditgrid.core.running.plan import Plan
from banditgrid.core.spec.model import Spec
from banditgrid.core.spec.plugins.supplied import stays_here
from banditgrid.core.studies.exact.study import exact_obstacle
from banditgrid.core.version import supplied_among
from banditgrid.service import sizing, verifying
from banditgrid.service.background import Background
from banditgrid.service.reusing import reusing
from banditgrid.service.scheduler import other_code
from banditgrid.service.states import Describer
from banditgrid.settings import Settings
from banditgrid.store.chunks import Chunks
from banditgrid.store.database import Database, Record
from banditgrid.store.datasets import DatasetStore
from banditgrid.store.errors import OtherCode, check_owner
from banditgrid.store.experiments import Experiments, Owned
from banditgrid.store.models import (
    UNFINISHED,
    Counts,
    Estimate,
    ExperimentInfo,
    ExperimentList,
    LogUse,
    Origin,
    State,
    Status,
    Verification,
    Worker,
)
from banditgrid.store.pages import Pages
from banditgrid.store.submissions import Inherited, Submissions
from banditgrid.store.tokens import Tokens
from banditgrid.store.workers import WorkerInfo, Workers
from banditgrid.worker.plans import Plans, Workload
from banditgrid.worker.runner import describe_self

if TYPE_CHECKING:
    from banditgrid.store.reading.results import Results

_REMEDY = "Put that code back, or submit the spec anew"
_LOOK_AGAIN_SECONDS = 0.25  # an ending is announced at once, unless Redis is down or another process brought it about


class Service:
    """Use it in a `with` block, or call `close`, which hands back the chunks that are being played.

    Reading starts nothing. `submit` and `resume` start work on that one experiment, and `serve` on all of them: on this
    process's threads, or through the broker if one is set. Every call may raise `Unavailable`.

    `by` names the caller's token, and is None for the administrator. Changing another's experiment raises `Forbidden`.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._database = Database(settings.database_url, settings.home)
        self._experiments = Experiments(self._database)
        self._submissions = Submissions(self._database)
        self._workers = Workers(self._database)
        self._plans = Plans(self._database)
        self._compiling = sizing.Compiling()
        self._listeners: set[Callable[[str], object]] = set()
        self._background = Background(self._database, self._plans, settings, self._on_announcement)
        self._describer = Describer(self._database, self._plans, settings, self._background)
        self.datasets = DatasetStore(self._database)
        self.tokens = Tokens(self._database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._background.stop()
        self._database.close()

    def serve(self) -> None:
        """Work on every unfinished experiment, whoever submitted it. Call it first; the servers need not be up."""
        self._background.start(shared=True)

    def works_on(self, id: str) -> bool:
        return self._background.covers(id)

    def submit(
        self,
        spec: Spec,
        idempotency_key: str | None = None,
        by: str | None = None,
        *,
        text: str | None = None,
        reuse: str | None = None,
    ) -> ExperimentInfo:
        """`text` is what `spec` was read from. The cells that the experiment `reuse` has are copied, and not played.

        Raises SpecError, KeyReused or TooManyUnfinished.
        """
        if reuse is None:
            plan, inherited = Plan(spec.seeded(), self.settings.limits, self._plans.datasets), None
        else:
            needs = self._experiments.get(reuse).needs
            plan, inherited = reusing(spec, self.results(reuse), needs, self._plans.datasets)
        return self._start(spec, plan, idempotency_key, by, text, inherited)

    def _start(
        self, request: Spec, plan: Plan, key: str | None, by: str | None, text: str | None, inherited: Inherited | None
    ) -> ExperimentInfo:
        if self.settings.broker_url and (own := supplied_among(plan.needs)):
            raise next(stays_here(index, one.policy) for index, one in enumerate(request.agents) if one.policy in own)
        work = Workload(plan).measured(first_round(plan)) if len(plan.order) else None
        self._background.start()
        row = self._submissions.add(request, plan, work, key, by, self.settings.limits.unfinished, text, inherited)
        if row.status in UNFINISHED:
            self._background.take_up(row.id)
            self._compiling.expect(plan)
        return self._describer.info(row)

    def sample(self, id: str, cells: int | None, key: str | None = None, by: str | None = None) -> ExperimentInfo:
        """A new experiment that plays some of this one's finished cells again. Raises OtherCode."""
        self._check_code(id)
        spec = self._experiments.spec(id)[0].model_copy(update={"name": f"verifying {id}"})
        plan = Plan(spec, self.settings.limits, self._plans.datasets)
        chosen = verifying.sample_of(plan, self.results(id).finished_cells(), cells)
        origin = Origin(kind="sample", experiment=id, cells=int(chosen.sum()))
        return self._start(spec, plan.leaving_out(~chosen), key, by, None, Inherited(origin))

    def verification(self, sample: str) -> Verification:
        played = self.results(sample)
        origin = played.experiment.origin
        if origin is None or origin.kind != "sample" or played.experiment.status != "succeeded":
            raise QueryError(f"experiment {sample} is not a sample that has succeeded")
        return verifying.compared(self.results(origin.experiment), played)

    def export(self, id: str) -> Generator[bytes]:
        """The pieces of its archive."""
        from banditgrid.service.archive.writing import archive  # it needs Arrow

        return archive(self.results(id), self._experiments.get(id).needs, self.text(id), self.datasets)

    def import_archive(self, file: IO[bytes], key: str | None = None, by: str | None = None) -> ExperimentInfo:
        """Raises DataError, and then nothing is stored."""
        from banditgrid.service.archive.reading import unpacked

        limits = self.settings.limits
        with unpacked(file, limits, self.datasets, self._plans.datasets, by) as imported:
            row = self._submissions.add_imported(imported, key, by, limits.unfinished)
        return self._describer.info(row)

    def resume(self, id: str, by: str | None = None) -> ExperimentInfo:
        """Go on with an experiment that was interrupted, cancelled or failed. Finished chunks are not played again.

        Raises OtherCode if neither this process nor a live worker has the code that began it.
        """
        row = self._owned(id, by)
        fit = (one for one in self._workers.live() if one.shared and one.can_play(row.engine_version, row.needs))
        if (
            row.status != "succeeded"
            and other_code(row)
            and not ((row.status in UNFINISHED and row.leased) or any(fit))
        ):
            raise OtherCode(f"experiment {id} cannot go on: {other_code(row)}. {_REMEDY}")
        self._experiments.reopen(id, self.settings.limits.unfinished)
        if not (experiment := self.get(id)).ended:
            self._background.start()
            self._background.take_up(id)
            return self.get(id)
        return experiment

    def estimate(self, spec: Spec) -> Estimate:
        plan = Plan(spec.seeded(), self.settings.limits, self._plans.datasets)
        obstacle = exact_obstacle(plan)
        return Estimate(
            cells=plan.cells,
            pulls=plan.pulls,
            result_bytes=plan.result_bytes,
            seconds=sizing.seconds(plan, self._available_workers(), self._compiling.seconds(plan)),
            exact_possible=obstacle is None,
            exact_obstacle=obstacle,
            log=LogUse(**plan.log._asdict()) if plan.log else None,
        )

    def get(self, id: str) -> ExperimentInfo:
        """Raises NotFound, as does every call that takes an id."""
        return self._describer.info(self._experiments.get(id))

    def text(self, id: str) -> str:
        return self._experiments.text(id)

    def states(self, ids: Collection[str]) -> dict[str, State]:
        """Those of these experiments that exist, without their specs."""
        return self._describer.states(self._experiments.states(ids))

    def wait(self, id: str, seconds: float) -> ExperimentInfo:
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

    def cancel(self, id: str, by: str | None = None) -> ExperimentInfo:
        """An experiment that has ended stays as it is."""
        self._owned(id, by)
        self._experiments.end(id, "cancelled")
        self._on_announcement(id)
        return self.get(id)

    def delete(self, id: str, by: str | None = None) -> None:
        self._owned(id, by)
        self._experiments.delete(id)
        self._plans.forget(id)
        self._on_announcement(id)

    def plan(self, id: str) -> Plan:
        """Raises OtherCode."""
        self._check_code(id)
        return self._plans.open(id).plan

    def _check_code(self, id: str) -> None:
        if difference := other_code(self._experiments.get(id)):
            raise OtherCode(f"the games of experiment {id} cannot be played again: {difference}. {_REMEDY}")

    def results(self, id: str) -> "Results":
        from banditgrid.store.reading.results import Results  # only those who read results wait for Arrow to load

        pages = Pages(self._database, id)
        return Results(self.get(id), self._plans.manifest(id), pages, self.settings.limits, lambda: self.plan(id))

    def check_ready(self) -> None:
        """Raises unless experiments can be accepted and read, which takes the database but not the broker."""
        self._experiments.states([])

    def counts(self) -> Counts:
        experiments = dict.fromkeys(get_args(Status), 0) | self._experiments.counts()
        return Counts(experiments=experiments, chunks=Chunks(self._database).counts(), workers=self.workers())

    def _owned(self, id: str, by: str | None) -> Record:
        row = self._experiments.get(id)
        check_owner(f"experiment {id}", row.owner, by)
        return row

    def _on_announcement(self, ended: str | None) -> None:
        """There may be room for another chunk, and perhaps an experiment has ended."""
        self._background.wake()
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

    def workers(self) -> Sequence[Worker]:
        return [Worker(**asdict(worker)) for worker in self._workers.live()]

    def list(
        self, limit: int = 50, cursor: str | None = None, status: Status | None = None, owned: Owned | None = None
    ) -> ExperimentList:
        """Newest first. Raises QueryError for a cursor that is not one."""
        rows, next = self._experiments.newest(limit, cursor, status, owned)
        return ExperimentList(items=self._describer.infos(rows), next=next)
