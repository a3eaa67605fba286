"""The list of workers. A worker is live for as long as it keeps reporting."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, delete, insert, select, update

from banditgrid.store.database import Database, Now
from banditgrid.store.schema import workers

_REMEMBERED_SECONDS = 7 * 86400


@dataclass
class Member:
    """A worker, as it describes itself."""

    name: str
    host: str
    queue: str
    shared: bool
    threads: int
    engine_version: int
    policies: dict[str, str]
    speed: float = 1.0
    pulls_per_second: float | None = None
    chunks_done: int = 0
    started_at: float = 0.0
    seen_at: float = 0.0

    def can_play(self, engine_version: int, needs: Mapping[str, str]) -> bool:
        """Whether it would give the same bits as the process that accepted the experiment."""
        return engine_version == self.engine_version and needs.items() <= self.policies.items()


_LIVE = (
    select(*(workers.c[field.name] for field in fields(Member))).where(workers.c.live_until > Now()).order_by("name")
)


class Workers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def live(self) -> list[Member]:
        with self._database.reading() as connection:
            return [Member(*row) for row in connection.execute(_LIVE)]

    def last_speed(self, host: str) -> float:
        """The speed of the last worker on this machine, which is the best guess for the next."""
        query = select(workers.c.speed).where(workers.c.host == host).order_by(workers.c.seen_at.desc()).limit(1)
        with self._database.reading() as connection:
            return connection.scalar(query) or 1.0

    def leave(self, member: Member) -> None:
        with self._database.writing() as connection:
            connection.execute(update(workers).where(workers.c.name == member.name).values(live_until=0))


def report(connection: Connection, member: Member, lease_seconds: float) -> None:
    """Keep a worker on the list for one more lease, adding it if need be."""
    times = {"seen_at": Now(), "live_until": Now() + lease_seconds}
    figures = {"speed": member.speed, "pulls_per_second": member.pulls_per_second, "chunks_done": member.chunks_done}
    if not connection.execute(update(workers).where(workers.c.name == member.name).values(times | figures)).rowcount:
        connection.execute(insert(workers).values(asdict(member) | times | {"started_at": Now()}))
        connection.execute(delete(workers).where(workers.c.seen_at < Now() - _REMEMBERED_SECONDS))
