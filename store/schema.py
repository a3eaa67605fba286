"""The tables. Times are seconds since 1970 on the database's clock."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from banditgrid.store.models import UNFINISHED

REVISION = "0007"  # the latest migration
VERSION_TABLE = "banditgrid_version"
FORMAT = 1  # of stored specs and pages

metadata = MetaData()
_Serial = BigInteger().with_variant(Integer, "sqlite")


def _experiment(primary_key: bool = False) -> Column[str]:
    return Column(
        "experiment", Text, ForeignKey("experiments.id", ondelete="CASCADE"), nullable=False, primary_key=primary_key
    )


experiments = Table(
    "experiments",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("status", Text, nullable=False),
    Column("error", Text),
    Column("format", Integer, nullable=False),
    Column("spec", JSON, nullable=False),  # not jsonb, which would reorder the axes
    Column("spec_bytes", Integer, nullable=False),
    Column("engine_version", Integer, nullable=False),
    Column("needs", JSON, nullable=False),
    Column("idempotency_hash", Text, unique=True),
    Column("request_hash", Text, nullable=False),
    Column("cells", BigInteger, nullable=False),
    Column("pulls_total", BigInteger, nullable=False),
    # The work that has had a chunk: all of it, but for the rounds that `precision` has yet to ask for.
    Column("pulls_cut", BigInteger, nullable=False),
    Column("share_cut", Double, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("served_at", Double),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("owner", Text),  # a token's name; null for the administrator
    Column("stored_bytes", BigInteger),  # once it has ended
    Column("seconds", Double, nullable=False),  # of modelled work on one reference core
    Column("dataset", Text, ForeignKey("datasets.id")),
    Column("text", Text),  # of the spec, as it was submitted
    Column("clocked_at", Double),  # see clock.py
    *(
        Column(name, Double, nullable=False, server_default="0")
        for name in ("seconds_played", "recent_seconds", "recent_from")
    ),
    Column("origin", JSON(none_as_null=True)),
    Column("left_out", LargeBinary),  # a bit for each cell that it does not play, if there is any
    Index("experiments_by_status", "status", "number"),
    sqlite_autoincrement=True,
)

unfinished = experiments.c.status.in_(UNFINISHED)

manifests = Table("manifests", metadata, _experiment(primary_key=True), Column("data", LargeBinary, nullable=False))

# The work that is left. What no worker has been given is in a few large rows, so this table stays short.
chunks = Table(
    "chunks",
    metadata,
    Column("id", _Serial, primary_key=True),
    _experiment(),
    Column("first", BigInteger, nullable=False),
    Column("stop", BigInteger, nullable=False),
    Column("first_run", BigInteger, nullable=False),
    Column("stop_run", BigInteger, nullable=False),
    Column("goal", BigInteger, nullable=False),
    Column("active", LargeBinary, nullable=False),
    Column("pulls", BigInteger, nullable=False),
    Column("share", Double, nullable=False),  # of the modelled work of the whole experiment
    Column("done", Double, nullable=False, default=0),  # the part of it that has been played
    Column("state", Text, nullable=False),
    Column("holder", Text),  # the queue of a queued chunk, the worker of a running one
    Column("deadline", Double),
    Column("attempts", Integer, nullable=False, default=0),
    Column("error", Text),
    Index("chunks_by_experiment", "experiment", "state"),
    sqlite_autoincrement=True,  # a late message must never meet a reused id
)

# A range of cells whose runs are spread over several chunks, and what those have found so far.
ranges = Table(
    "ranges",
    metadata,
    _experiment(primary_key=True),
    Column("first", BigInteger, primary_key=True),
    Column("runs_done", BigInteger, nullable=False),
)

partials = Table(
    "partials",
    metadata,
    _experiment(primary_key=True),
    Column("first", BigInteger, primary_key=True),
    Column("first_run", BigInteger, primary_key=True),
    Column("piece", Integer, primary_key=True),
    Column("stop_run", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

pages = Table(
    "pages",
    metadata,
    _experiment(primary_key=True),
    Column("result", Text, primary_key=True),
    Column("first_row", BigInteger, primary_key=True),
    Column("stop_row", BigInteger, nullable=False),
    Column("rows", Integer, nullable=False),
    Column("format", Integer, nullable=False),
    Column("columns", JSON, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

SUMMARY_MEASURES = (
    *(name + end for name in ("optimal", "reward", "average_reward", "regret", "identified") for end in ("", "_se")),
    *(f"regret_p{percent}" for percent in (5, 50, 95, 99)),
)

# For people's own SQL. It has no foreign key, because checking one costs more than writing the row.
summary = Table(
    "summary",
    metadata,
    Column("experiment", Text, nullable=False),
    Column("cell", BigInteger, nullable=False),
    Column("agent", Text, nullable=False),
    Column("axes", JSON, nullable=False),
    Column("step", BigInteger, nullable=False),
    Column("runs", BigInteger),
    *(Column(name, Double) for name in SUMMARY_MEASURES),
    Column("measures", JSON),  # an object of the measured columns that have none here, if there are any
    Index("summary_by_experiment", "experiment"),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("shared", Boolean, nullable=False),  # false if it plays only what its own process asks for
    Column("threads", Integer, nullable=False),
    Column("engine_version", Integer, nullable=False),
    Column("policies", JSON, nullable=False),
    Column("device", Text, nullable=False),
    Column("speed", Double, nullable=False),
    Column("power", Double, nullable=False),
    Column("pulls_per_second", Double),
    Column("chunks_done", BigInteger, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("live_until", Double, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("read_only", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("owner", Text),
    Column("rows", BigInteger, nullable=False),
    Column("columns", JSON, nullable=False),
    Column("types", JSON, nullable=False),
    Column("stored_bytes", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
)

# Joined in order, a dataset's pieces are a Parquet file.
dataset_pieces = Table(
    "dataset_pieces",
    metadata,
    Column("dataset", Text, ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    Column("piece", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
