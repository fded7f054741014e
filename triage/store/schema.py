"""The tables for jobs, failures and clusters. Any change here needs a migration."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Dialect, TypeDecorator, text
from sqlalchemy.schema import Column, ForeignKey, Index, MetaData, Table, UniqueConstraint
from sqlalchemy.types import JSON, BigInteger, Boolean, Float, Integer, LargeBinary, Text

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# SQLite numbers rows by itself only for a plain INTEGER key.
Id = BigInteger().with_variant(Integer(), "sqlite")


class Timestamp(TypeDecorator[datetime]):
    """A time, stored as microseconds since 1970 so that SQLite and PostgreSQL compare it alike."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - EPOCH) // _MICROSECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else EPOCH + value * _MICROSECOND


def repo_id(primary_key: bool = False) -> Column[int]:
    target = ForeignKey("repositories.id")
    return Column("repo_id", Id, target, nullable=False, primary_key=primary_key)


metadata = MetaData()

repositories = Table(
    "repositories",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("default_branch", Text, nullable=False),
    Column("watched", JSON, nullable=False),
)

merged_pulls = Table(
    "merged_pulls", metadata, repo_id(primary_key=True), Column("number", Integer, primary_key=True)
)

# The tests that a job ran. Most runs of a job share one row, however many tests there are.
test_sets = Table(
    "test_sets",
    metadata,
    repo_id(primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("names", LargeBinary, nullable=False),
)

# The user's rules that a job was classified with.
rule_sets = Table(
    "rule_sets",
    metadata,
    repo_id(primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("rules", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Id, primary_key=True),
    repo_id(),
    # A hash of the workflow and the job's name with its matrix values, the same in every run.
    Column("leg", Text, nullable=False),
    Column("workflow", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("sha", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("time", Timestamp, nullable=False),
    Column("event", Text),
    Column("conclusion", Text),
    Column("pr", Integer),
    Column("author", Text),
    Column("from_fork", Boolean, nullable=False),
    Column("base_branch", Text),
    Column("base_sha", Text),
    Column("runner", Text),
    Column("runner_labels", JSON, nullable=False),
    Column("matrix", JSON, nullable=False),
    Column("duration", Float),
    Column("url", Text),
    # See `JobState` and `StoredJob` in jobs.py for `state` and `test_set`.
    Column("state", Text, nullable=False),
    Column("swallowed", Boolean, nullable=False),
    Column("test_set", Text),
    Column("finished_sessions", Integer, nullable=False, server_default="0"),
    Column("verdict", Text, nullable=False),
    Column("cause", Text),
    # The verdicts must be decided again before they are read.
    Column("stale", Boolean, nullable=False),
    # Identifies its files and conclusion, so that the same content is not recorded twice.
    Column("digest", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("changed_files", JSON, nullable=False),
    Column("packages", JSON, nullable=False),
    # A digest in `rule_sets`. Empty if the user had no rules, and NULL if that is not known.
    Column("rule_set", Text),
    UniqueConstraint("repo_id", "run", "leg", "attempt", name="jobs_once"),
    Index("jobs_by_commit", "repo_id", "leg", "sha"),
    Index("jobs_by_branch", "repo_id", "leg", "branch", "time"),
    Index("jobs_by_pr", "repo_id", "leg", "pr", "time"),
    Index("jobs_by_base", "repo_id", "leg", "base_sha"),
    Index("jobs_by_leg", "repo_id", "leg", "time"),
    Index("jobs_by_time", "repo_id", "time"),
    Index("jobs_stale", "repo_id", "stale"),
    # It has all that is needed to list a branch's commits.
    Index(
        "jobs_outside_pulls",
        *("repo_id", "branch", "sha", "time", "from_fork", "pr"),
        sqlite_where=text("pr IS NULL"),
        postgresql_where=text("pr IS NULL"),
    ),
)

# A job's log and result files.
inputs = Table(
    "inputs",
    metadata,
    Column("job_id", Id, ForeignKey("jobs.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("is_log", Boolean, nullable=False),
    Column("first_line", Integer, nullable=False),
    Column("is_cut", Boolean, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

clusters = Table(
    "clusters",
    metadata,
    repo_id(primary_key=True),
    Column("id", Text, primary_key=True),
    # The id of its first signature.
    Column("founder", Id, nullable=False),
    # If set, this row is only an alias of that cluster.
    Column("merged_into", Text),
    # A maintainer has labelled, merged or split it, so it is never merged automatically.
    Column("pinned", Boolean, nullable=False),
    Column("fixed_at", Timestamp),
    Index("clusters_by_target", "repo_id", "merged_into"),
)

signatures = Table(
    "signatures",
    metadata,
    Column("id", Id, primary_key=True),
    repo_id(),
    Column("fingerprint", Text, nullable=False),
    # A hash of all its parts and of the version of the fingerprint algorithm.
    Column("identity", Text, nullable=False),
    Column("cluster", Text),
    Column("parts", JSON, nullable=False),
    UniqueConstraint("repo_id", "identity", name="signatures_once"),
    Index("signatures_by_cluster", "repo_id", "cluster"),
)

# An index that finds the signatures that could match a new one.
signature_keys = Table(
    "signature_keys",
    metadata,
    repo_id(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("signature_id", Id, primary_key=True),
)

failures = Table(
    "failures",
    metadata,
    Column("job_id", Id, ForeignKey("jobs.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    repo_id(),
    Column("time", Timestamp, nullable=False),
    Column("test", Text),
    # The key of its test or, if it has none, of its job: see `subject_of` in jobs.py.
    Column("subject", Text, nullable=False),
    Column("signature_id", Id, nullable=False),
    Column("passed_on_retry", Boolean, nullable=False),
    Column("infra_cause", Text),
    # It passed when the same code ran again, so it can excuse later failures.
    Column("proves_flake", Boolean, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("basis", Text, nullable=False),
    Column("preexisting", Boolean, nullable=False),
    # codec.py writes and reads these two.
    Column("decision", JSON, nullable=False),
    Column("facts", JSON, nullable=False),
    # Rows are large, so these two hold all that is needed to count failures.
    Index(
        "failures_by_subject",
        *("repo_id", "subject", "proves_flake", "time"),
        *("job_id", "verdict", "test", "signature_id"),
    ),
    Index("failures_by_signature", "signature_id", "time", "job_id", "verdict", "test"),
    Index("failures_by_time", "repo_id", "time"),
)

corrections = Table(
    "corrections",
    metadata,
    Column("id", Id, primary_key=True),
    repo_id(),
    Column("cluster", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("cause", Text),
    Column("who", Text, nullable=False),
    Column("time", Timestamp, nullable=False),
    # When it was made: the newest job, and the test names and legs that the cluster had.
    Column("last_job_id", Id, nullable=False),
    Column("subjects", JSON, nullable=False),
    Column("legs", JSON, nullable=False),
    Column("undone_by", Text),
    Column("undone_at", Timestamp),
    Index("corrections_by_cluster", "repo_id", "cluster"),
)

# `core/commits.py` explains the columns of these two.
commits = Table(
    "commits",
    metadata,
    repo_id(primary_key=True),
    Column("sha", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("pr", Integer),
    Column("author", Text),
    Column("files", JSON, nullable=False),
    Column("fetched", Timestamp, nullable=False),
)

commit_ranges = Table(
    "commit_ranges",
    metadata,
    repo_id(primary_key=True),
    Column("last_pass", Text, primary_key=True),
    Column("first_failure", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("total", Integer),
    Column("shas", JSON, nullable=False),
    Column("fetched", Timestamp, nullable=False),
)

# Each row describes verdicts that may be out of date: see stale.py.
stale_marks = Table(
    "stale_marks",
    metadata,
    repo_id(primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("since", Timestamp, nullable=False),
)
