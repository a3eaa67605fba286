"""Experiments that have rows from elsewhere, or play only some of their cells."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("experiments", sa.Column("origin", sa.JSON))
    op.add_column("experiments", sa.Column("left_out", sa.LargeBinary))
