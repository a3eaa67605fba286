"""The text that was submitted, and a clock that runs only while an experiment is played."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("experiments", sa.Column("text", sa.Text))
    op.add_column("experiments", sa.Column("clocked_at", sa.Double))
    for name in ("seconds_played", "recent_seconds", "recent_from"):
        op.add_column("experiments", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    op.execute("UPDATE experiments SET seconds_played = coalesce(finished_at - started_at, 0)")
    op.execute("UPDATE experiments SET clocked_at = started_at WHERE status = 'running'")
