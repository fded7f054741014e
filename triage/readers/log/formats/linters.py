"""Linters, formatters, type checkers and audits."""

from __future__ import annotations

import re

from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.compilers import Diagnostics
from triage.readers.log.matches import Role, failure_at, first_text, on

_PATH = r"(?:[A-Za-z]:)?[^\s:]+"


class Linters(Diagnostics):
    @on(
        rf"^({_PATH}\.pyi?):(\d+):(?:\d+:)? (error: .*|[A-Z]+\d{{3,4}}:? .*)",
        rf"^({_PATH}\.pyi?):(\d+):\d+ - (error: .*)",
        r"^::error [^:]*file=([^,:]+),line=(\d+)[^:]*::(.*)",
        rf"^({_PATH}\.go):(\d+):\d+: (.* \((?:[A-Z]+\d+|[a-bd-su-z][a-z]+)\))$",
        rf"^({_PATH}\.(?:ya?ml|sh|md|rst)):(\d+):(?:\d+:?)? (.* \[[\w-]+\]|\[error\] .*|MD\d+.*)$",
        rf"^(?:\[ant:\w+\] )?\[(?:ERROR|WARN)\] ({_PATH}\.\w+):(\d+):(?:\d+:)? (.* \[\w+\])$",
        rf"^({_PATH}):(\d+):\d+: (?:error|warning): (.*\[-Wclang-format.*|.*-warnings-as-errors\])",
    )
    def on_located(self, match: re.Match[str], at: Cursor) -> None:
        self.diagnose("lint", at, f"{match[1]}:{match[2]}", match[3])

    @on(r"^[A-Z]+\d{3,4} \S.*", r"^(?:error\[[a-z-]+\]|invalid-syntax|unformatted): .*")
    def on_ruff(self, match: re.Match[str], at: Cursor) -> bool:
        following = "".join(at.ahead(1)).strip()
        if not following.startswith("--> "):
            return False
        self.diagnose("lint", at, following[4:].rpartition(":")[0], match[0])
        return True

    @on(r"^(\d+):\d+ +error +(.*)")
    def on_eslint(self, match: re.Match[str], at: Cursor) -> None:
        files = [line for line in at.behind(40) if line[:1].strip()]
        self.diagnose("lint", at, f"{files[-1]}:{match[1]}" if files else "", match[2], [])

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
    def on_finding(self, _: re.Match[str], at: Cursor) -> None:
        self.diagnose("lint", at, body=at.ahead(8))

    @on(r"^\S.*\.\.\.+Failed$")
    def on_hook(self, _: re.Match[str], at: Cursor) -> None:
        """pre-commit: the hook's own output follows, and says it better if a format knows it."""
        self.add(Role.TOOL, failure_at(at, "lint", at.ahead(2)), at)

    @on(
        r"^(?:│ (?:critical|high|moderate|low) +│ |Severity: (?:critical|high|moderate|low)$)",
        r"^Found \d+ known vulnerabilit",
        r"^Title: +\S",
    )
    def on_advisory(self, match: re.Match[str], at: Cursor) -> bool:
        body = at.ahead(6)
        if match[0].startswith("Title") and not any("RUSTSEC" in line for line in body):
            return False
        shown = (first_text(body) or 0) + 1 if body and match[0].startswith("Severity") else 0
        failure = failure_at(at, "dependency", body, shown)
        failure.errors = ()
        self.add(Role.DIAGNOSTIC, failure, at)
        return True
