"""Parse the output of Python's unittest."""

import re
from dataclasses import replace

from triage.readers.error_text import parse_error_lines
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import LogFormat, failure_at, on
from triage.readers.log.matches import MatchRole

_REPORT_END = re.compile(rb"\n(?:={70}|-{70}\nRan \d|Stdout:\n|Stderr:\n)")


class Unittest(LogFormat):
    reports_tests = True

    @on(r"^(FAIL|ERROR|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: (\S+) \(([\w.]+)\)")
    def on_report(self, match: re.Match[str], cursor: LogCursor) -> bool:
        if match[1] == "UNEXPECTED SUCCESS":
            failure = failure_at(cursor, "test")
        elif any(line.startswith("-" * 70) for line in cursor.lines_after(2)):
            failure = parse_error_lines(cursor.take_until(_REPORT_END, 3000), cursor.number + 1)
        else:
            return False
        method, owner = match[2], match[3]
        # Python 3.11 began to repeat the method after its class.
        test = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
        self.add(MatchRole.TEST, replace(failure, kind="test", test=test), cursor)
        return True

    @on(r"^Ran \d+ tests? in [\d.]+s$")
    def on_summary(self, _: re.Match[str], cursor: LogCursor) -> None:
        for line in cursor.lines_after(3):
            if line.startswith(("OK", "FAILED (")):
                self.add_test_summary(line.startswith("FAILED"), cursor)
