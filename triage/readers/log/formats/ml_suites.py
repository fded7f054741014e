"""Parse ML test harnesses: PyTorch's `run_test.py`, its inductor benchmarks, and e2eshark."""

import re
from dataclasses import replace

from triage.core.names import name_parts, same_test
from triage.readers.error_text import parse_error_lines, with_details
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import TestRunner, on
from triage.readers.log.matches import LogMatch, MatchRole

_MODEL_AND_STATUS = re.compile(r"\['([^']+)', '([^']+)'\]")
_MODEL_BEGINS = re.compile(r"(?:cpu|cuda|xpu|mps|hpu) +(?:train|eval) +(\S+) *")
_MAX_MODEL_LINES = 300
_QUOTED = re.compile(r"'([^']+)'")


class PyTorchRunner(TestRunner):
    """Reads the results of `run_test.py`, which reruns a failed test in a new process."""

    @on(
        r"^The following tests failed consistently: ",
        r"^The following tests failed and then succeeded when run in a new process",
    )
    def on_rerun_results(self, match: re.Match[str], cursor: LogCursor) -> None:
        for test in _QUOTED.findall(cursor.text):
            for log_match in self._reported_by_pytest(test) or [self.record(test, cursor)]:
                passed = "succeeded" in match[0]
                log_match.failure = replace(log_match.failure, passed_on_retry=passed)

    def _reported_by_pytest(self, test: str) -> list[LogMatch]:
        """Return the test's earlier matches, whose paths are relative to another directory."""
        parts = name_parts(test)
        tests = (m for m in self.matches[-2000:] if m.role is MatchRole.TEST)
        return [m for m in tests if m.failure.test and same_test(parts, name_parts(m.failure.test))]


class ModelSuites(TestRunner):
    """Reads the suites that print one status for each model."""

    @on(r"^Test (\S+) failed \[([\w-]+)\]$", r"^(\S+) {2,}FAIL: +(\S.*)")
    def on_failed(self, match: re.Match[str], cursor: LogCursor) -> None:
        model = self.record(match[1], cursor)
        model.failure = replace(model.failure, message=match[2])
        self.add_line(MatchRole.TESTS_FAILED, cursor)

    @on(r"^(fail_to_run|eager_fail_to_run|model_fail_to_load)$")
    def on_status(self, match: re.Match[str], cursor: LogCursor) -> None:
        above = cursor.lines_before(_MAX_MODEL_LINES)
        for start in reversed(range(len(above))):
            if above[start].strip() == match[1]:
                return
            if began := _MODEL_BEGINS.match(above[start]):
                lines = [above[start][began.end() :], *above[start + 1 :]]
                failure = parse_error_lines(lines, cursor.number - len(lines))
                failure = with_details(failure, model=began[1], status=match[1])
                self.add(MatchRole.MODEL_ERROR, failure, cursor)
                return

    @on(r"^Real failed models: [1-9]")
    def on_checker(self, _: re.Match[str], cursor: LogCursor) -> None:
        for entry in _MODEL_AND_STATUS.finditer(cursor.line):
            model, status = entry.groups()
            failed = self.record(model, cursor, [f"{model}: {status}"], cursor.number)
            failed.failure = replace(failed.failure, line=entry[0], error_type=status)
        self.add_line(MatchRole.TESTS_FAILED, cursor)
