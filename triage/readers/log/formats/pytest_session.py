"""Join a pytest session's tracebacks to its status lines, to get one failure for each test.

A report section (`___ TestA.test_b ___`) has the traceback but only a title. A status line
(`FAILED test_a.py::TestA::test_b`) has the node id. Either may be missing.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from triage.core.failure import Failure, FailureKind
from triage.core.patterns import Pattern
from triage.readers.error_text import parse_error_lines
from triage.readers.log.matches import LogMatch, MatchRole

WORKER_CRASH = Pattern(r"^worker '\w+' crashed while running '(.+)'")
_PHASE = re.compile(r"ERROR at (?:setup|teardown|call) of |ERROR collecting |\[doctest\] ")
_SUBTEST = re.compile(r"([^\s\[]+(?:\[.*?\])?) [(\[]")
_SUBTESTS_FAILED = re.compile(r"contains \d+ failed subtests?$")
_DIGITS = re.compile(r"\d+")


class StatusLine(NamedTuple):
    """A failed test's status line. It is parsed only if the test turns out to have no report."""

    text: str
    number: int
    message: str | None

    def parse(self, test: str) -> LogMatch:
        line, number, message = self
        kind: FailureKind = "crash" if WORKER_CRASH.match(message or "") else "test"
        error = parse_error_lines([message]) if message else Failure("")
        failure = replace(error, line=line, kind=kind, test=test, excerpt=line, line_number=number)
        return LogMatch(MatchRole.TEST, failure, number, number)


@dataclass(slots=True)
class PytestSession:
    first_line: int = 0
    """The number of the "test session starts" line, or 0 if the log has none."""
    offset: int = 0
    """The byte offset of that line."""
    platform: str = ""
    only_last_failed: bool = False
    aborted: bool = False
    lost_worker: bool = False
    sections: list[tuple[str, LogMatch]] = field(default_factory=list)
    """The reports of failed tests, each with its title."""
    rerun_sections: dict[str, LogMatch] = field(default_factory=dict)
    failed: dict[str, list[StatusLine]] = field(default_factory=dict)
    """The status lines by node id. Subtests and teardowns can fail a test more than once."""
    failed_in_call: dict[str, None] = field(default_factory=dict)
    """The node ids with the status FAILED, as an ordered set."""
    failed_outside_call: dict[str, None] = field(default_factory=dict)
    """The same for ERROR: in collection, setup or teardown."""
    rerun: dict[str, LogMatch] = field(default_factory=dict)
    passed_after_rerun: set[str] = field(default_factory=set)
    bare_errors: list[Failure] = field(default_factory=list)
    """The errors that `--tb=line` prints, which name no test."""

    def add_status(self, node_id: str, status: StatusLine, outside_call: bool) -> None:
        """Store a status line. Those with an error message replace one without."""
        (self.failed_outside_call if outside_call else self.failed_in_call)[node_id] = None
        statuses = self.failed.setdefault(node_id, [])
        if statuses and status.message and not statuses[0].message:
            statuses.clear()
        if status.message or not statuses:
            statuses.append(status)

    def count_statuses(self) -> int:
        by_phase = len(self.failed_in_call) + len(self.failed_outside_call)
        return max(sum(map(len, self.failed.values())), by_phase)

    def failures(self) -> list[LogMatch]:
        """Return the failed tests, from their reports or else from their status lines."""
        self._name_sections()
        reports = [log_match for _, log_match in self.sections]
        reported = {log_match.failure.test for log_match in reports}
        bare_errors = {}
        if len(self.bare_errors) == len(self.failed_in_call):
            bare_errors = dict(zip(self.failed_in_call, self.bare_errors, strict=True))
        for test, statuses in self.failed.items():
            if test not in reported:
                parsed = [status.parse(test) for status in statuses]
                if test in bare_errors:
                    parsed[0].failure = replace(bare_errors[test], kind="test", test=test)
                reports += parsed
        explained = {m.failure.test for m in reports if not _SUBTESTS_FAILED.search(m.failure.line)}
        found: dict[tuple[str | None, ...], LogMatch] = {}
        for log_match in reports:
            failure = log_match.failure
            if not (failure.test in explained and _SUBTESTS_FAILED.search(failure.line)):
                # Subtests that fail alike are one failure.
                alike = failure.error_type, _DIGITS.sub("", failure.message)[:40]
                found.setdefault((failure.test, *alike), log_match)
        return list(found.values())

    def _name_sections(self) -> None:
        """Give the failure in each report section its node id."""
        failed, errored = _by_title(self.failed_in_call), _by_title(self.failed_outside_call)
        for title, log_match in self.sections:
            title = title or self._missing_title()
            by_title = (errored or failed) if title.startswith("ERROR ") else (failed or errored)
            if not log_match.failure.test:
                node_id = self._node_id(title, by_title, log_match.failure)
                log_match.failure = replace(log_match.failure, test=node_id or None)

    def _node_id(self, title: str, by_title: dict[str, deque[str]], failure: Failure) -> str:
        """Find a section's node id by its title. Equal titles are told apart by stack or order."""
        title = _PHASE.sub("", title, count=1)
        if title not in by_title and (subtest := _SUBTEST.match(title)):
            title = subtest[1]
        path, bracket, parameters = title.partition("[")
        function = path.rpartition(".")[2]
        file = next((frame.file for frame in failure.frames if frame.function == function), None)
        by_stack = f"{file}::{path.replace('.', '::')}{bracket}{parameters}"
        if candidates := by_title.get(title):
            in_order = candidates.popleft() if len(candidates) > 1 else candidates[0]
            return by_stack if by_stack in self.failed else in_order
        return title if file is None or file.startswith("/") or ":" in file else by_stack

    def _missing_title(self) -> str:
        """Return the title for an untitled section: that of the last test without a section."""
        titles = {title for title, _ in self.sections}
        return next((t for t in map(_title_of, reversed(self.failed)) if t not in titles), "")

    def flakes(self, all_failures_named: bool) -> list[LogMatch]:
        """Return the tests that were rerun and are known not to have failed in the end."""
        # A report with no status line may be that of any test with its title.
        in_doubt = {_PHASE.sub("", title, count=1) for title, _ in self.sections}
        if self.count_statuses() >= len(self.sections):
            in_doubt -= set(map(_title_of, self.failed))
        flakes = []
        for test, status in self.rerun.items():
            finished = all_failures_named or test in self.passed_after_rerun
            if finished and test not in self.failed and _title_of(test) not in in_doubt:
                log_match = self.rerun_sections.get(_title_of(test), status)
                kind: FailureKind = "crash" if self.lost_worker and log_match is status else "test"
                failure = replace(log_match.failure, test=test, kind=kind, passed_on_retry=True)
                flakes.append(replace(log_match, failure=failure, output=None))
        return flakes


def _by_title(node_ids: Iterable[str]) -> dict[str, deque[str]]:
    by_title: dict[str, deque[str]] = defaultdict(deque)
    for node_id in node_ids:
        by_title[_title_of(node_id)].append(node_id)
    return by_title


def _title_of(node_id: str) -> str:
    """Return the title that pytest prints above the test's report."""
    path, bracket, parameters = node_id.partition("[")
    return (".".join(path.split("::")[1:]) or path) + bracket + parameters
