"""Personal tokens, and each experiment's owner, size and modelled work."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False, unique=True),
        sa.Column("read_only", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.add_column("experiments", sa.Column("owner", sa.Text))
    op.add_column("experiments", sa.Column("stored_bytes", sa.BigInteger))
    op.add_column("experiments", sa.Column("seconds", sa.Double, nullable=False, server_default="0"))
    # The model of costs is not at hand here, so a pull of a stored experiment counts as a nanosecond.
    op.execute("""
        UPDATE experiments SET
            seconds = 1e-9 * pulls_total,
            stored_bytes = CASE WHEN finished_at IS NOT NULL THEN spec_bytes
                + (SELECT coalesce(sum(length(data)), 0) FROM pages WHERE experiment = experiments.id)
                + (SELECT coalesce(sum(length(data)), 0) FROM partials WHERE experiment = experiments.id)
            END
    """)
