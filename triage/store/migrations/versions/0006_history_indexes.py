"""Indexes that hold all that is needed to count failures, and to list a branch's commits."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.drop_index("failures_by_signature", "failures")
    columns = ["signature_id", "time", "job_id", "verdict", "test"]
    op.create_index("failures_by_signature", "failures", columns)
    op.drop_index("failures_by_subject", "failures")
    columns = ["repo_id", "subject", "proves_flake", "time"]
    columns += ["job_id", "verdict", "test", "signature_id"]
    op.create_index("failures_by_subject", "failures", columns)
    outside_pulls = sa.text("pr IS NULL")
    op.create_index(
        "jobs_outside_pulls",
        "jobs",
        ["repo_id", "branch", "sha", "time", "from_fork", "pr"],
        sqlite_where=outside_pulls,
        postgresql_where=outside_pulls,
    )
