"""Parse the errors of linters, formatters, type checkers and dependency audits."""

import re
from dataclasses import replace

from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import failure_at, first_nonblank, on
from triage.readers.log.formats.compilers import PATH, DiagnosticFormat
from triage.readers.log.matches import MatchRole


class Linters(DiagnosticFormat):
    @on(
        rf"^({PATH}\.pyi?):(\d+):(?:\d+:)? (error: .*|[A-Z]+\d{{3,4}}:? .*)",
        rf"^({PATH}\.pyi?):(\d+):\d+ - (error: .*)",
        r"^::error [^:]*file=([^,:]+),line=(\d+)[^:]*::(.*)",
        rf"^({PATH}\.go):(\d+):\d+: (.* \((?:[A-Z]+\d+|[a-bd-su-z][a-z]+)\))$",
        rf"^({PATH}\.(?:ya?ml|sh|md|rst)):(\d+):(?:\d+:?)? (.* \[[\w-]+\]|\[error\] .*|MD\d+.*)$",
        rf"^(?:\[ant:\w+\] )?\[(?:ERROR|WARN)\] ({PATH}\.\w+):(\d+):(?:\d+:)? (.* \[\w+\])$",
        rf"^({PATH}):(\d+):\d+: (?:error|warning): (.*\[-Wclang-format.*|.*-warnings-as-errors\])",
    )
    def on_located(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.add_diagnostic("lint", cursor, f"{match[1]}:{match[2]}", match[3])

    @on(r"^[A-Z]+\d{3,4} \S.*", r"^(?:error\[[a-z-]+\]|invalid-syntax|unformatted): .*")
    def on_ruff(self, match: re.Match[str], cursor: LogCursor) -> bool:
        following = "".join(cursor.lines_after(1)).strip()
        if not following.startswith("--> "):
            return False
        self.add_diagnostic("lint", cursor, following[4:].rpartition(":")[0], match[0])
        return True

    @on(r"^(\d+):\d+ +error +(.*)")
    def on_eslint(self, match: re.Match[str], cursor: LogCursor) -> None:
        files = [line for line in cursor.lines_before(40) if line[:1].strip()]
        location = f"{files[-1]}:{match[1]}" if files else ""
        self.add_diagnostic("lint", cursor, location, match[2], [])

    @on(
        r"^(?:[Ww]ould reformat:?|error: cannot (?:format|parse:)) \S",
        r"^ERROR: \S+ Imports are incorrectly sorted",
        r"^\[warn\] Code style issues found",
        r"^Diff in \S+(?: at line |:)\d+:",
        r"^>>> (?:Lint for|General linter failure)",
        r"^(?:FAIL Required test coverage|ERROR: Coverage failure|Coverage failure:)",
        r"^In \S+ line \d+:$",
        r"^\S+:\d+: \w+ ==> \w+",
        r"^Warning, treated as error:",
    )
    def on_failed_check(self, _: re.Match[str], cursor: LogCursor) -> None:
        self.add_diagnostic("lint", cursor, body=cursor.lines_after(8))

    @on(r"^\S.*\.\.\.+Failed$")
    def on_hook(self, _: re.Match[str], cursor: LogCursor) -> None:
        """Add a failed pre-commit hook, and leave its output for other formats to parse."""
        self.add_error(MatchRole.TOOL, cursor, "lint", cursor.lines_after(2))

    @on(
        r"^(?:│ (?:critical|high|moderate|low) +│ |Severity: (?:critical|high|moderate|low)$)",
        r"^Found \d+ known vulnerabilit",
        r"^Title: +\S",
    )
    def on_advisory(self, match: re.Match[str], cursor: LogCursor) -> bool:
        body = cursor.lines_after(6)
        if match[0].startswith("Title") and not any("RUSTSEC" in line for line in body):
            return False
        shown = (first_nonblank(body) or 0) + 1 if body and match[0].startswith("Severity") else 0
        # An advisory describes a vulnerability in words that no rule should take for an error.
        failure = replace(failure_at(cursor, "dependency", body, shown), errors=())
        self.add(MatchRole.DIAGNOSTIC, failure, cursor)
        return True
