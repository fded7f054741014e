"""Tell from the summaries in a log whether its test runners ran all their tests.

A *session* is one run of a test runner. Only pytest, Jest, Vitest and nextest are read: the
summaries of the others look the same whether or not they stopped at the first failure.
"""

import re
from collections.abc import Iterable

from triage.core.failure import Failure

_COUNTS = r"\d+ [a-z ]+(?:, \d+ [a-z ]+)*"
_LINES = re.compile(
    r"\n(?:=+ (?P<start>test session starts) =+"
    rf"|(?:=+ )?(?P<pytest>{_COUNTS}) in [\d.]+(?:s| seconds)"
    rf"|Tests: +(?P<jest>{_COUNTS})"
    r"| +(?:Tests|(?P<files>Test Files))  (?P<vitest>\d[\w |]+) \((?P<total>\d{1,9})\)"
    r"| +Summary \[ *[\d.]+s\] \d+ tests? run: (?P<nextest>.*)"
    # pytest explains every early stop between exclamation marks: -x, --stepwise, an interrupt.
    # The reason of `pytest.exit` may have several lines.
    r"|(?P<stop>!+ .* !+|!+ _pytest\.outcomes\.Exit"
    r"|INTERNALERROR> |_+ ERROR collecting |ERROR [^\s:]+\.py(?:\s|$)"
    r"| +● Test suite failed to run|⎯+ Failed Suites "
    r"|run-last-failure: rerun|Test Suites: .* of \d+ total| +Summary \[.*\] \d+/\d+ tests? run))"
)
_COUNT = re.compile(r"(\d{1,9}) ([a-z]+)")
_FAILED = ("failed", "error", "errors")
_RESULTS = (*_FAILED, "passed", "skipped", "deselected", "xfailed")
# The title of a step that only sends results away: its action, script or command is named so.
_UPLOAD = re.compile(r"(?i)(?:(?:python3?|bash|sh) )?\S*(?<![a-z_])(?:upload|codecov|coveralls)")


class SessionReader:
    """Reads the cleaned chunks of one job's log."""

    def __init__(self) -> None:
        self._finished = self._failed_tests = 0
        self._is_running = self._stopped_early = False

    def feed(self, chunk: bytes) -> None:
        for line in _LINES.finditer(chunk.decode(errors="replace")):
            if line["start"]:
                self._stopped_early |= self._is_running
                self._is_running = True
            elif line["stop"]:
                self._stopped_early = True
            else:
                self._on_summary(line)

    @property
    def stopped_early(self) -> bool:
        """Whether a session was cut short, or has not ended."""
        return self._is_running or self._stopped_early

    def finished_sessions(self, failures: Iterable[Failure]) -> int:
        """Return how many sessions ran, or 0 unless they ran to their end and have all `failures`.

        A crash, a time-out or an error outside the tests may have kept other tests from running.
        A failed upload is not counted as such an error.
        """
        failed = [each for each in failures if not (each.passed_on_retry or _is_of_upload(each))]
        are_tests = all(each.test and each.kind == "test" for each in failed)
        are_counted = len({each.test for each in failed}) <= self._failed_tests
        return self._finished if are_tests and are_counted and not self.stopped_early else 0

    def _on_summary(self, line: re.Match[str]) -> None:
        summary = line["pytest"] or line["jest"] or line["vitest"] or line["nextest"] or ""
        counts = [(name, int(number)) for number, name in _COUNT.findall(summary)]
        if not any(name in _RESULTS for name, _ in counts):
            return
        # After `--bail`, Vitest's counts do not add up to its total.
        if line["total"] and sum(number for _, number in counts) < int(line["total"]):
            self._stopped_early = True
        if line["files"]:
            return
        self._finished += 1
        self._failed_tests += sum(number for name, number in counts if name in _FAILED)
        self._is_running = False


def _is_of_upload(failure: Failure) -> bool:
    return failure.test is None and _UPLOAD.match(failure.step or "") is not None
