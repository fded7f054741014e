"""PyTorch's `run_test.py`, which runs a failed test again in a new process."""

from __future__ import annotations

import re

from triage.core.failure import Failure
from triage.core.names import name_parts, same_test
from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.reports import TestRunner
from triage.readers.log.matches import Role, on

_QUOTED = re.compile(r"'([^']+)'")


class PyTorchRunner(TestRunner):
    @on(r"^The following tests failed consistently: ")
    def on_failed(self, _: re.Match[str], at: Cursor) -> None:
        for test in _QUOTED.findall(at.text):
            for failure in self._told(test) or [self.record(test, at)]:
                failure.passed_on_retry = False

    @on(r"^The following tests failed and then succeeded when run in a new process")
    def on_flaky(self, _: re.Match[str], at: Cursor) -> None:
        for test in _QUOTED.findall(at.text):
            for failure in self._told(test) or [self.record(test, at)]:
                failure.passed_on_retry = True

    def _told(self, test: str) -> list[Failure]:
        """What pytest reported of it, under a path relative to another folder."""
        parts = name_parts(test)
        failures = (each.failure for each in self.findings[-2000:] if each.role is Role.TEST)
        return [each for each in failures if each.test and same_test(parts, name_parts(each.test))]
