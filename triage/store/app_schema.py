"""The tables of the GitHub App. Any change here needs a migration."""

from sqlalchemy import Column, ForeignKey, Index, Table
from sqlalchemy.types import JSON, BigInteger, Boolean, Integer, LargeBinary, Text

from triage.store.schema import Id, Timestamp, metadata, repo_id

# Import `metadata` from here to get one that holds these tables as well as those of `schema`.
__all__ = ["metadata"]

# `paused_until` is the end of a rate limit, and `budget` the number of requests left this hour.
# `pause_seconds` is the length of that pause if it was for a secondary limit, and otherwise 0.
installations = Table(
    "installations",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("paused_until", Timestamp),
    Column("budget", Integer),
    Column("pause_seconds", Integer, nullable=False, server_default="0"),
)

# When each installation sent its writes of the last hour to GitHub.
writes = Table(
    "writes",
    metadata,
    Column("installation", BigInteger, nullable=False),
    Column("time", Timestamp, nullable=False),
    Index("writes_by_installation", "installation", "time"),
)

# The repositories that the App is installed on. `installed.InstalledRepo` explains the columns.
installed = Table(
    "installed",
    metadata,
    repo_id(primary_key=True),
    Column("github_id", BigInteger, nullable=False, unique=True),
    Column("installation", BigInteger, nullable=False),
    Column("full_name", Text, nullable=False),
    Column("live_since", Timestamp, nullable=False),
    Column("configured", Timestamp),
    Column("settings", Text, nullable=False),
    Column("settings_error", Text),
    Column("codeowners", Text, nullable=False),
    Column("has_history", Boolean, nullable=False),
    Column("swept", Timestamp),
    Column("issues_listed", Timestamp),
    Column("trained", Timestamp),
    Column("model", LargeBinary),
    Column("quarantine", Text, nullable=False, server_default=""),
)

# The attempts of workflow runs, with the fields of `core.actions.WorkflowRun`.
runs = Table(
    "runs",
    metadata,
    repo_id(primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("workflow", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("sha", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("fork_owner", Text),
    Column("created", Timestamp, nullable=False),
    Column("started", Timestamp, nullable=False),
    Column("conclusion", Text),
    Column("url", Text, nullable=False),
    Column("candidates", JSON, nullable=False),
    Column("pr", Integer),
    Column("pr_head", Text),
    Column("is_placed", Boolean, nullable=False),
    Column("is_read", Boolean, nullable=False),
    Index("runs_by_commit", "repo_id", "sha"),
    Index("runs_by_pr", "repo_id", "pr"),
    Index("runs_unread", "repo_id", "is_read"),
)

# Their jobs as GitHub lists them. `job_id` is the row of `jobs` that holds the verdicts.
run_jobs = Table(
    "run_jobs",
    metadata,
    repo_id(primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("run_id", BigInteger, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("conclusion", Text),
    Column("started", Timestamp),
    Column("completed", Timestamp),
    Column("runner", Text),
    Column("labels", JSON, nullable=False),
    Column("url", Text),
    Column("is_read", Boolean, nullable=False),
    Column("job_id", Id),
    Index("run_jobs_by_run", "repo_id", "run_id", "attempt"),
)

# `files` are the changed files, as they were at the commit `files_of`.
pulls = Table(
    "pulls",
    metadata,
    repo_id(primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("head", Text, nullable=False),
    Column("base", Text, nullable=False),
    Column("author", Text),
    Column("is_open", Boolean, nullable=False),
    Column("is_merged", Boolean, nullable=False),
    Column("updated", Timestamp, nullable=False),
    Column("files", JSON),
    Column("files_of", Text),
)

# What triage has posted on a pull request: its comment, and the check run of its last commit.
posts = Table(
    "posts",
    metadata,
    repo_id(primary_key=True),
    Column("pr", Integer, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("id", BigInteger, nullable=False),
    Column("sha", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("annotated", JSON, nullable=False),
)

# The issues that triage has filed. `digest` is a hash of the text that was last posted.
issues = Table(
    "issues",
    metadata,
    repo_id(primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("url", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("created", Timestamp, nullable=False),
    Column("closed", Timestamp),
    Column("reopened", Timestamp),
    Column("tags", JSON, nullable=False),
    Column("clusters", JSON, nullable=False),
    Column("digest", Text, nullable=False),
)

# Actions that must happen only once, such as a command in a comment, with their results.
completed_actions = Table(
    "deeds",
    metadata,
    repo_id(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("facts", JSON, nullable=False),
)

# Pending tasks. Equal tasks have the same `key`. `again` is when a running task is due once more.
tasks = Table(
    "agenda",
    metadata,
    Column("key", Text, primary_key=True),
    Column("repo_id", Id, ForeignKey("repositories.id")),
    Column("installation", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("arguments", JSON, nullable=False),
    Column("lane", Text, key="queue", nullable=False),
    Column("due", Timestamp, nullable=False),
    Column("again", Timestamp),
    Column("ticket", Text, key="attempt_id", nullable=False, unique=True),
    Column("is_queued", Boolean, key="is_dispatched", nullable=False),
    Column("is_running", Boolean, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("crashes", Integer, nullable=False),
    Index("agenda_due", "is_dispatched", "installation", "queue", "due"),
)

# The last heartbeat of each worker process.
workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen", Timestamp, nullable=False),
)

# Webhook events that are waiting for a worker. On SQLite they are kept in a separate file.
inbox = Table(
    "inbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("event", Text, nullable=False),
    Column("received", Timestamp, nullable=False),
    Column("body", LargeBinary, nullable=False),
)
