"""The commits in which a branch broke."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"
ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "commits",
        sa.Column("repo_id", ID, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("sha", sa.Text(), primary_key=True),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("pr", sa.Integer(), nullable=True),
        sa.Column("author", sa.Text(), nullable=True),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("fetched", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "commit_ranges",
        sa.Column("repo_id", ID, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("last_pass", sa.Text(), primary_key=True),
        sa.Column("first_failure", sa.Text(), primary_key=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=True),
        sa.Column("shas", sa.JSON(), nullable=False),
        sa.Column("fetched", sa.BigInteger(), nullable=False),
    )
