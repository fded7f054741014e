"""The times of recent writes to GitHub, an installation's last pause, and the quarantine file."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    column = sa.Column("pause_seconds", sa.Integer(), nullable=False, server_default="0")
    op.add_column("installations", column)
    column_of_file = sa.Column("quarantine", sa.Text(), nullable=False, server_default="")
    op.add_column("installed", column_of_file)
    op.create_table(
        "writes",
        sa.Column("installation", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
    )
    op.create_index("writes_by_installation", "writes", ["installation", "time"])
