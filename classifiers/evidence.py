"""The facts about one failure from which decide.py makes its verdict."""

from dataclasses import dataclass
from datetime import datetime

from classifiers.rule import Rule
from classifiers.verdict import Outcome


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A verdict that a learned model is confident of."""

    outcome: Outcome
    cause: str | None
    """The infra cause, where the model can tell."""
    confidence: float
    terms: tuple[str, ...]
    """The words in the failure that weighed most, strongest first."""


@dataclass(frozen=True, slots=True)
class Correction:
    """The verdict that a maintainer gave to the failure's cluster."""

    outcome: Outcome
    cause: str | None
    who: str
    time: datetime
    covers: bool = True
    """When the correction was made, the cluster already had this test and this job name."""
    job_is_later: bool = False
    """This job was recorded after the correction was made."""


@dataclass(frozen=True, slots=True)
class LaterPass:
    """A later attempt or run of the same job on the same commit, in which the test passed."""

    attempt: int
    same_run: bool = True
    changed_packages: tuple[str, ...] = ()
    """Version changes between the two jobs that could have fixed the failure."""


@dataclass(frozen=True, slots=True)
class Flake:
    """A failure that passed when the same code ran again, and where it happened."""

    sha: str
    time: datetime
    on_watched_branch: bool = True
    """It ran on the default branch, or on one that counts like it, such as `release/*`."""
    pr: int | None = None
    author: str | None = None
    merged: bool = False
    from_fork: bool = False


@dataclass(frozen=True, slots=True)
class BaseResult:
    """What the same job did on the commit that the pull request or branch is based on."""

    branch: str
    sha: str
    green: bool = False
    has_same_failure: bool = False
    since_fixed: bool = False
    """The test has passed on the base branch since."""
    unmerged_pr: int | None = None
    """Set if the base has the same failure and is itself a pull request that is not merged."""


@dataclass(frozen=True, slots=True)
class WatchedFailures:
    """How often the same job has had this failure on the watched branches in the last 30 days."""

    failed: int
    runs: int
    is_intermittent: bool
    """It came and went often enough, and is not now failing too often in a row for that."""
    branches: tuple[str, ...]
    last_sha: str
    last_time: datetime


@dataclass(frozen=True, slots=True)
class History:
    """Where the failure happened, and what the repository's other jobs show about it."""

    sha: str
    time: datetime
    pr: int | None = None
    author: str | None = None
    correction: Correction | None = None
    later_pass: LaterPass | None = None
    flakes: tuple[Flake, ...] = ()
    """Recent flakes of the same test with a matching error. flakes.py decides which count."""
    flakes_with_other_error: bool = False
    """The test flaked often enough to be quarantined, but with an error that does not match."""
    flake_fixed_at: datetime | None = None
    """When a maintainer marked the failure's cluster as fixed."""
    base: BaseResult | None = None
    on_watched_branches: WatchedFailures | None = None
    """Only for a job that has a base: that of a pull request or a topic branch."""
    attempts_in_a_row: int = 1
    """How many attempts in a row, this one among them, have the same failure."""
    cause_repeats: bool = False
    """The pull request's previous or next attempt or push failed with the same infra cause."""
    default_branch_streak: int = 0
    """How many times in a row the test has just failed on the default branch."""
    changes_test: bool = False
    """The pull request changes the test's file."""
    changes_stack: bool = False
    """The pull request changes a file in the stack trace or the compiler's message."""
    changes_only_documentation: bool = False
    changes_environment: bool = False
    """The pull request changes a workflow, a container image or a list of dependencies."""


@dataclass(frozen=True, slots=True)
class Evidence:
    kind: str
    """The failure's kind, such as `test`, `build` or `timeout`, or `silent` if it has no error."""
    rule: Rule | None = None
    """The rule that the failure's own error matches."""
    passed_on_retry: bool = False
    swallowed: bool = False
    """The job ended green despite the failure."""
    from_fork: bool = False
    suggestion: Suggestion | None = None
    history: History | None = None
    """None when there is no database."""
