"""The times of recent writes to GitHub, and the length of an installation's last pause."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    column = sa.Column("pause_seconds", sa.Integer(), nullable=False, server_default="0")
    op.add_column("installations", column)
    op.create_table(
        "writes",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
    )
    op.create_index("writes_by_installation", "writes", ["installation", "time"])
