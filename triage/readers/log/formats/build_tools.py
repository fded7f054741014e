"""The closing accounts of CMake, ninja, make, Bazel, Gradle, Maven, cargo and their like."""

from __future__ import annotations

import re

from triage.core.failure import FailureKind
from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.jvm import MAVEN_PREFIX
from triage.readers.log.matches import Format, Role, failure_at, first_text, on

_GRADLE_END = re.compile(rb"\n(?:\* (?:Try|Exception is|Get more)|BUILD FAILED|={10})")
_CAUSES_END = re.compile(rb"\n(?![ \n]|Caused by:)")
_CAUSE = re.compile(r" *(?:Caused by|cause):| {4}\d: ")
_NINJA_END = re.compile(r"\s*(?:\[\d+/\d+\]|ninja: |FAILED: )")
_LINT_TASK = re.compile(r"(?i)checkstyle|format|lint|spotless|spotbugs|pmd|licen[sc]e|enforcer")
_FETCHING = re.compile(r"dependenc|[Ff]ailed to (?:fetch|download)")
_NOT_THE_REASON = ("> A failure occurred while", "> Task ", "> Run with", "> Get more")


class BuildTools(Format):
    @on(r"^CMake Error(?: at (\S+:\d+)| in |:)")
    def on_cmake(self, match: re.Match[str], at: Cursor) -> None:
        body = at.take_indented(40)
        start = first_text(body) if at.text.endswith(":") else None
        failure = failure_at(at, "build", body, shown=0 if start is None else start + 1)
        if match[1]:
            failure.details["location"] = match[1]
        self.add(Role.DIAGNOSTIC, failure, at)

    @on(r"^FAILED: (?:\[code=\d+\] )?\S*[/.]\S+")
    def on_ninja(self, _: re.Match[str], at: Cursor) -> None:
        """The command follows, then what it printed, which other formats may know better."""
        lines = at.ahead(30)
        end = next((n for n, line in enumerate(lines) if _NINJA_END.match(line)), len(lines))
        body = ["", *lines[1:end]]
        said = [n for n, line in enumerate(body, 1) if line.strip()]
        errors = (n for n in said if "error" in body[n - 1].lower())
        self.add(Role.TOOL, failure_at(at, "build", body, next(errors, max(said, default=0))), at)

    @on(
        r"^\S*make(?:\[\d+\])?: \*\*\* No (?:rule to make|targets)",
        r"^(?:ninja|xcodebuild|configure): error: ",
        rf"^{MAVEN_PREFIX}\[(?:ERROR|FATAL)\] \S.* @ .*line \d+, column \d+",
        r"^\S*meson\.build:\d+:\d+: ERROR: ",
    )
    def on_plain_error(self, _: re.Match[str], at: Cursor) -> None:
        self.add(Role.TOOL, failure_at(at, "build"), at)

    @on(r"^\* What went wrong:$", r"^Execution failed for task '")
    def on_gradle(self, _: re.Match[str], at: Cursor) -> None:
        body = at.take_until(_GRADLE_END, 40)
        reasons = (
            n
            for n, line in enumerate(body, 1)
            if re.match(r"\s*> \S+ \S", line) and not line.lstrip().startswith(_NOT_THE_REASON)
        )
        shown = next(reasons, 1 if body and at.text.startswith("*") else 0)
        kind = _kind_of_task(" ".join([at.text, *body[:1]]))
        self.add(Role.TOOL, failure_at(at, kind, body, shown), at)

    @on(rf"^{MAVEN_PREFIX}\[(?:ERROR|FATAL)\] (?:Failed to execute goal|Non-\w+able|Plugin ).*")
    def on_maven(self, match: re.Match[str], at: Cursor) -> None:
        self.add(Role.TOOL, failure_at(at, _kind_of_task(match[0][:200])), at)

    @on(r"^(?:error|Error): \S")
    def on_error_with_causes(self, _: re.Match[str], at: Cursor) -> bool:
        """cargo, uv and other Rust programs list the causes below, the first cause last."""
        if not "".join(at.ahead(2)).lstrip().startswith(("Caused by:", "cause: ")):
            return False
        body = at.take_until(_CAUSES_END, 3000)
        # A build script's output comes last, and its panic says more than its exit status.
        causes = [
            n + line.endswith(":")
            for n, line in enumerate(body, 1)
            if _CAUSE.match(line) or " panicked at " in line
        ]
        kind: FailureKind = "dependency" if _FETCHING.search(at.text) else "build"
        self.add(Role.TOOL, failure_at(at, kind, body, min([*causes[-1:], len(body)])), at)
        return True

    @on(r"^\S.*: error: (?:unrecognized arguments|the following arguments are required): ")
    def on_usage_error(self, _: re.Match[str], at: Cursor) -> None:
        self.add(Role.TOOL, failure_at(at, "config"), at)

    @on(r"^│ Error: ")
    def on_terraform(self, _: re.Match[str], at: Cursor) -> None:
        body = at.take_until(re.compile(r"\n(?! *│)".encode()), 30)
        self.add(Role.TOOL, failure_at(at, "other", body), at)

    @on(r"^\w+(?:Error|Exception)?: \S+\.ps1:\d+$")
    def on_powershell(self, _: re.Match[str], at: Cursor) -> None:
        body = at.take_until(re.compile(rb"\n(?!Line \|| *+\d*+ ?\|)"), 12)
        said = (n for n, line in enumerate(body, 1) if re.match(r" +\| [^ ~]", line))
        self.add(Role.TOOL, failure_at(at, "config", body, next(said, 0)), at)


def _kind_of_task(text: str) -> FailureKind:
    if "Could not resolve" in text:
        return "dependency"
    return "lint" if _LINT_TASK.search(text) else "build"
