"""Python's unittest."""

from __future__ import annotations

import re

from triage.readers.error_text import describe_lines
from triage.readers.log.cursor import Cursor
from triage.readers.log.matches import Format, Role, failure_at, on

_REPORT_END = re.compile(rb"\n(?:={70}|-{70}\nRan \d|Stdout:\n|Stderr:\n)")


class Unittest(Format):
    reports_tests = True

    @on(r"^(FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: (\S+) \(([\w.]+)\)")
    def on_report(self, match: re.Match[str], at: Cursor) -> bool:
        if match[1] == "UNEXPECTED SUCCESS":
            failure = failure_at(at, "test")
        elif any(line.startswith("-" * 70) for line in at.ahead(2)):
            failure = describe_lines(at.take_until(_REPORT_END, 3000), at.number + 1)
        else:
            return False
        method, owner = match[2], match[3]
        failure.kind = "test"
        # Python 3.11 began to repeat the method after its class.
        failure.test = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
        self.add(Role.TEST, failure, at)
        return True

    @on(r"^Ran \d+ tests? in [\d.]+s$")
    def on_summary(self, _: re.Match[str], at: Cursor) -> None:
        for line in at.ahead(3):
            if line.startswith(("OK", "FAILED (")):
                self.mark_tests(line.startswith("FAILED"), at)
