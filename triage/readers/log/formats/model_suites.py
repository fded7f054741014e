"""Model suites that print a status per model: e2eshark and the inductor benchmarks."""

from __future__ import annotations

import re

from triage.readers.error_text import describe_lines
from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.reports import TestRunner
from triage.readers.log.matches import Role, on

_MODEL_AND_STATUS = re.compile(r"\['([^']+)', '([^']+)'\]")
_MODEL_BEGINS = re.compile(r"(?:cpu|cuda|xpu|mps|hpu) +(?:train|eval) +(\S+) *")
_MOST_LINES_OF_A_MODEL = 300


class ModelSuites(TestRunner):
    @on(r"^Test (\S+) failed \[([\w-]+)\]$", r"^(\S+) {2,}FAIL: +(\S.*)")
    def on_failed(self, match: re.Match[str], at: Cursor) -> None:
        self.record(match[1], at).message = match[2]
        self.mark(Role.TESTS_FAILED, at)

    @on(r"^(fail_to_run|eager_fail_to_run|model_fail_to_load)$")
    def on_status(self, match: re.Match[str], at: Cursor) -> None:
        above = at.behind(_MOST_LINES_OF_A_MODEL)
        for start in reversed(range(len(above))):
            if above[start].strip() == match[1]:
                return
            if began := _MODEL_BEGINS.match(above[start]):
                lines = [above[start][began.end() :], *above[start + 1 :]]
                failure = describe_lines(lines, at.number - len(lines))
                failure.details |= {"model": began[1], "status": match[1]}
                self.add(Role.MODEL_ERROR, failure, at)
                return

    @on(r"^Real failed models: [1-9]")
    def on_checker(self, _: re.Match[str], at: Cursor) -> None:
        for entry in _MODEL_AND_STATUS.finditer(at.line):
            model, status = entry.groups()
            failure = self.record(model, at, [f"{model}: {status}"], at.number)
            failure.line = entry[0]
            failure.error_type = status
        self.mark(Role.TESTS_FAILED, at)
