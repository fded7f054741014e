"""Read GitHub's annotations on a job, often the only sign of a lost runner, timeout or cancel."""

from collections.abc import Callable, Iterable

from triage.core.document import Document
from triage.core.failure import Failure, FailureKind
from triage.core.patterns import Phrases
from triage.reason.infra_rules import InfraRules

_HEADER = b"GitHub's annotations on this job\n"
_NAME = "annotations"
# The runner was lost or never started. Annotations of a step's own errors are not used, because
# they prove nothing without the log around them.
_NOT_RUN = Phrases(
    r"lost communication with|received a shutdown signal|^Operating system is shutting down",
    r"^The job was not (acquired|started)|^GitHub Actions has encountered an internal error",
    r"^The hosted runner encountered an error|^An error occurred while provisioning",
    r"^The (strategy configuration|job) was cancell?ed because",
)
_TIMED_OUT = Phrases(r"has exceeded the maximum execution time")
_SUPERSEDED = Phrases(r"^Cancell?ing since a higher priority waiting request")
_CANCELLED = Phrases(r"^The (run|job|operation) was cancell?ed")
_DISK_WARNING = Phrases(r"^You are running out of disk space")


def as_document(messages: Iterable[str]) -> Document:
    """Return the annotations as a document, to be stored and read with the job's artifacts."""
    lines = (" ".join(message.split()) + "\n" for message in messages)
    data = _HEADER + "".join(lines).encode(errors="replace")
    return Document(_NAME, lambda: iter([data]))


def recognises(document: Document) -> bool:
    """Return whether `as_document` made this document."""
    return document.name == _NAME and document.head(len(_HEADER)) == _HEADER


def is_superseded(messages: Iterable[str]) -> bool:
    """Return whether a newer run in the same concurrency group cancelled the job."""
    return any(map(_SUPERSEDED.found_in, messages))


def rules_out_a_log(messages: Iterable[str]) -> bool:
    """Return whether the runner was lost or never started, so that no log will be uploaded."""
    return any(map(_NOT_RUN.found_in, messages))


def with_stop_reason(
    failures: list[Failure], document: Document, rules: InfraRules
) -> list[Failure]:
    """Add the annotation that says why the job stopped, in place of failures with no error."""
    lines = document.head(1 << 20).decode(errors="replace").splitlines()[1:]
    checks: list[tuple[FailureKind, Callable[[str], bool]]] = [
        ("other", lambda line: _NOT_RUN.found_in(line) and rules.excuses_line(line)),
        ("timeout", _TIMED_OUT.found_in),
        ("cancelled", _SUPERSEDED.found_in),
        ("cancelled", _CANCELLED.found_in),
    ]
    found = next(((kind, line) for kind, check in checks for line in lines if check(line)), None)
    if found is None:
        return failures
    kind, line = found
    causes = list(filter(_DISK_WARNING.found_in, lines))[:1] if kind == "other" else []
    stop = Failure(line, kind, errors=(*causes, line), excerpt=line, document=_NAME)
    vaguer = ("silent", "cancelled", "timeout") if kind == "timeout" else ("silent", "cancelled")
    kept = [each for each in failures if each.kind not in vaguer]
    return kept if any(each.line == line for each in kept) else [*kept, stop]
