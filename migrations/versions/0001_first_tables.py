"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _owner() -> sa.Column[str]:
    return sa.Column("experiment", sa.Text, sa.ForeignKey("experiments.id", ondelete="CASCADE"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "experiments",
        sa.Column("number", _SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("idempotency_hash", sa.Text, unique=True),
        *_required(sa.Text, "status", "request_hash"),
        *_optional(sa.Text, "name", "error"),
        *_required(sa.Integer, "format", "spec_bytes", "engine_version", "chunk_threads"),
        *_required(sa.BigInteger, "cells", "pulls_total", "chunks_total", "chunks_cut", "pulls_cut"),
        *_required(sa.Double, "chunk_seconds", "created_at"),
        *_optional(sa.Double, "served_at", "started_at", "finished_at"),
        *_required(sa.JSON, "needs", "spec"),  # last, because SQLite reads through a long column to reach the next
        sa.Index("experiments_by_status", "status", "number"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "chunks",
        sa.Column("id", _SERIAL, primary_key=True),
        _owner(),
        *_required(sa.BigInteger, "first", "stop", "first_run", "stop_run", "goal", "pulls", "pulls_done"),
        *_required(sa.LargeBinary, "active"),
        *_required(sa.Text, "state"),
        *_required(sa.Integer, "attempts"),
        *_optional(sa.Text, "holder", "error"),
        *_optional(sa.Double, "deadline"),
        sa.Index("chunks_by_experiment", "experiment", "state"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "ranges",
        _owner(),
        *_required(sa.BigInteger, "first", "runs_done"),
        sa.PrimaryKeyConstraint("experiment", "first"),
    )
    op.create_table(
        "partials",
        _owner(),
        *_required(sa.BigInteger, "first", "first_run", "stop_run"),
        *_required(sa.Integer, "piece"),
        *_required(sa.LargeBinary, "data"),
        sa.PrimaryKeyConstraint("experiment", "first", "first_run", "piece"),
    )
    op.create_table(
        "pages",
        _owner(),
        *_required(sa.Text, "result"),
        *_required(sa.BigInteger, "first_row", "stop_row"),
        *_required(sa.Integer, "rows", "format"),
        *_required(sa.JSON, "columns"),
        *_required(sa.LargeBinary, "data"),
        sa.PrimaryKeyConstraint("experiment", "result", "first_row"),
    )
    op.create_table(
        "summary",
        *_required(sa.Text, "experiment"),
        *_required(sa.BigInteger, "cell"),
        *_required(sa.Text, "agent"),
        *_required(sa.JSON, "axes"),
        *_required(sa.BigInteger, "step"),
        *_optional(sa.BigInteger, "runs"),
        *_optional(sa.Double, "optimal", "optimal_se", "reward", "reward_se", "average_reward", "average_reward_se"),
        *_optional(sa.Double, "regret", "regret_se", "identified", "identified_se"),
        *_optional(sa.Double, "regret_p5", "regret_p50", "regret_p95", "regret_p99"),
        sa.Index("summary_by_experiment", "experiment"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Text, "host", "queue"),
        *_required(sa.Boolean, "shared"),
        *_required(sa.Integer, "threads", "engine_version"),
        *_required(sa.JSON, "policies"),
        *_required(sa.BigInteger, "chunks_done"),
        *_required(sa.Double, "speed", "started_at", "seen_at", "live_until"),
        *_optional(sa.Double, "pulls_per_second"),
    )
    if op.get_context().dialect.name == "postgresql":
        for table in ("partials", "pages"):  # trying to compress floats only costs time
            op.execute(f"ALTER TABLE {table} ALTER COLUMN data SET STORAGE EXTERNAL")
