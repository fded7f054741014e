"""The user's rules that each job was classified with."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("rule_set", sa.Text()))
    repo_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "rule_sets",
        sa.Column("repo_id", repo_id, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("rules", sa.JSON(), nullable=False),
    )
