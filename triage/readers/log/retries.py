"""Test runs that a script repeated until they passed."""

from __future__ import annotations

from collections import Counter

from triage.readers.log.matches import LogMatch, Role

# A retry is announced within this many lines of the failed run's summary.
RETRY_WITHIN = 15


def got_over_by_retry(findings: list[LogMatch]) -> bool:
    """Whether each run that failed was announced as retried, and passed in the same environment."""
    attempts = _attempts(findings)
    *earlier, last = attempts
    if not (earlier and last) or any(run.role is Role.TESTS_FAILED for run in last):
        return False
    passed = Counter(run.environment for run in last)
    return not installed_anew(findings, after=earlier[0][-1].last) and all(
        Counter(run.environment for run in attempt if run.role is Role.TESTS_FAILED) <= passed
        for attempt in earlier
    )


def installed_anew(findings: list[LogMatch], after: int) -> bool:
    """Whether pip installed something after that line which it had not installed before."""
    installs = [
        (finding.first > after, finding.failure.line)
        for finding in findings
        if finding.role is Role.SUCCESS and finding.failure.line.startswith("Successfully inst")
    ]
    before = {line for is_later, line in installs if not is_later}
    return any(is_later and line not in before for is_later, line in installs)


def _attempts(findings: list[LogMatch]) -> list[list[LogMatch]]:
    """The summaries of test runs, cut where a retry follows a failed one."""
    attempts: list[list[LogMatch]] = [[]]
    for finding in findings:
        runs = attempts[-1]
        if finding.role in (Role.TESTS_FAILED, Role.TESTS_PASSED):
            runs.append(finding)
        elif finding.role is Role.RETRY:
            failed = [run for run in runs if run.role is Role.TESTS_FAILED]
            if failed and finding.first <= failed[-1].last + RETRY_WITHIN:
                attempts.append([])
    return attempts
