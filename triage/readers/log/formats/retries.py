"""Find the lines that announce a success or a retry, and decide whether retried tests passed."""

import re
from collections import Counter

from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import MAVEN_PREFIX, LogFormat, on
from triage.readers.log.matches import TEST_SUMMARIES, LogMatch, MatchRole

# A retry counts only if it is announced within this many lines of the failed session's summary.
RETRY_WITHIN = 15
# A retried download says nothing about the tests.
_TRANSFER = re.compile(r"(?i)connection|download|request|http|Retry\(|fetch")


class SuccessAndRetryLines(LogFormat):
    reports_tests = True

    @on(
        r"^Successfully (?:installed|built) \S",
        r"^Installed \d+ packages? in ",
        r"^added \d+ packages?",
        r"^Finished `?\w+`? (?:profile )?\[",
        rf"^{MAVEN_PREFIX}(?:\[INFO\] )?BUILD SUCCESS",
        r"^\*\* BUILD SUCCEEDED",
        r"^INFO: Build completed successfully",
        r"^-- Build files have been written",
        r"^Status: (?:Downloaded newer image|Image is up to date)",
        r"^(?:Login Succeeded|Login successful)",
        r"^Command completed after \d+ attempt",
    )
    def on_success(self, _: re.Match[str], cursor: LogCursor) -> None:
        self.add_line(MatchRole.SUCCESS, cursor)

    @on(
        r"^(?:##\[warning\])?Attempt \d+(?:/\d+| of \d+)? failed",
        r"^(?:[^:]*[,.!] )?(?:[Rr]etrying|[Rr]e-?running)\b",
    )
    def on_retry(self, _: re.Match[str], cursor: LogCursor) -> None:
        if not _TRANSFER.search(cursor.text):
            self.add_line(MatchRole.RETRY, cursor)


def all_retries_passed(matches: list[LogMatch]) -> bool:
    """Return whether each failed test session was retried, and passed in the same environment."""
    *earlier, last = _attempts(matches)
    if not (earlier and last) or any(run.role is MatchRole.TESTS_FAILED for run in last):
        return False
    passed = Counter(run.environment for run in last)
    return not installed_other_packages(matches, after=earlier[0][-1].last_line) and all(
        Counter(run.environment for run in attempt if run.role is MatchRole.TESTS_FAILED) <= passed
        for attempt in earlier
    )


def installed_other_packages(matches: list[LogMatch], after: int) -> bool:
    """Return whether pip installed different packages after that line than it had before."""
    installs = [
        (log_match.first_line > after, log_match.failure.line)
        for log_match in matches
        if log_match.role is MatchRole.SUCCESS
        and log_match.failure.line.startswith("Successfully inst")
    ]
    before = {line for is_later, line in installs if not is_later}
    return any(is_later and line not in before for is_later, line in installs)


def _attempts(matches: list[LogMatch]) -> list[list[LogMatch]]:
    """Return the test sessions' summaries, split wherever a retry follows a failed session."""
    attempts: list[list[LogMatch]] = [[]]
    for log_match in matches:
        runs = attempts[-1]
        if log_match.role in TEST_SUMMARIES:
            runs.append(log_match)
        elif log_match.role is MatchRole.RETRY:
            failed = [run for run in runs if run.role is MatchRole.TESTS_FAILED]
            if failed and log_match.first_line <= failed[-1].last_line + RETRY_WITHIN:
                attempts.append([])
    return attempts
