"""Whether a job's tests ran to their end. Jobs that are already stored are not known to have."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    column = sa.Column("finished_sessions", sa.Integer(), nullable=False, server_default="0")
    op.add_column("jobs", column)
