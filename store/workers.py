"""The list of workers. A worker is live for as long as it keeps reporting."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, delete, insert, select, update

from banditgrid.core.version import code_difference, supplied_among
from banditgrid.store.database import Database, Now
from banditgrid.store.schema import workers

_REMEMBERED_SECONDS = 7 * 86400


@dataclass
class WorkerInfo:
    """A worker, as it describes itself."""

    name: str
    host: str
    queue: str
    shared: bool
    threads: int
    engine_version: int
    policies: dict[str, str]
    device: str = "cpu"
    speed: float = 1.0
    """Of each thread, in reference cores."""
    power: float = 1.0
    """Of its device, in reference cores."""
    pulls_per_second: float | None = None
    chunks_done: int = 0
    started_at: float = 0.0
    seen_at: float = 0.0

    def can_play(self, engine_version: int, needs: Mapping[str, str]) -> bool:
        """Whether it would give the same bits as the process that accepted the experiment."""
        if self.shared and supplied_among(needs):  # those stay in their own process
            return False
        return code_difference(engine_version, needs, self.engine_version, self.policies) is None


_ALL = select(*(workers.c[field.name] for field in fields(WorkerInfo)))
_LIVE = _ALL.where(workers.c.live_until > Now()).order_by("name")


class Workers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def live(self) -> list[WorkerInfo]:
        with self._database.reading() as connection:
            return [WorkerInfo(*row) for row in connection.execute(_LIVE)]

    def last_on(self, host: str) -> WorkerInfo | None:
        """The last worker on a machine, whose speed is the best guess for the next."""
        with self._database.reading() as connection:
            row = connection.execute(_ALL.filter_by(host=host).order_by(workers.c.seen_at.desc()).limit(1)).first()
        return None if row is None else WorkerInfo(*row)

    def leave(self, worker: WorkerInfo) -> None:
        with self._database.writing() as connection:
            connection.execute(update(workers).where(workers.c.name == worker.name).values(live_until=0))


def report(connection: Connection, worker: WorkerInfo, lease_seconds: float) -> None:
    """Keep a worker on the list for one more lease, adding it if need be."""
    times = {"seen_at": Now(), "live_until": Now() + lease_seconds}
    figures = {name: getattr(worker, name) for name in ("device", "speed", "power", "pulls_per_second", "chunks_done")}
    if not connection.execute(update(workers).where(workers.c.name == worker.name).values(times | figures)).rowcount:
        connection.execute(insert(workers).values(asdict(worker) | times | {"started_at": Now()}))
        connection.execute(delete(workers).where(workers.c.seen_at < Now() - _REMEMBERED_SECONDS))
