"""Parse the final error messages of CMake, ninja, make, Gradle, Maven, cargo and similar tools."""

import re

from triage.core.failure import FailureKind
from triage.readers.error_text import with_details
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import MAVEN_PREFIX, LogFormat, failure_at, first_nonblank, on
from triage.readers.log.matches import MatchRole

_GRADLE_END = re.compile(rb"\n(?:\* (?:Try|Exception is|Get more)|BUILD FAILED|={10})")
_CAUSES_END = re.compile(rb"\n(?![ \n]|Caused by:)")
_CAUSE = re.compile(r" *(?:Caused by|cause):| {4}\d: ")
_NINJA_END = re.compile(r"\s*(?:\[\d+/\d+\]|ninja: |FAILED: )")
_LINT_TASK = re.compile(r"(?i)checkstyle|format|lint|spotless|spotbugs|pmd|licen[sc]e|enforcer")
_FETCHING = re.compile(r"dependenc|[Ff]ailed to (?:fetch|download)")
_GRADLE_REASON = re.compile(r"\s*> (?!A failure occurred while|Task |Run with|Get more)\S+ \S")


class BuildTools(LogFormat):
    @on(r"^CMake Error(?: at (\S+:\d+)| in |:)")
    def on_cmake(self, match: re.Match[str], cursor: LogCursor) -> None:
        body = cursor.take_indented(40)
        start = first_nonblank(body) if cursor.text.endswith(":") else None
        failure = failure_at(cursor, "build", body, shown=0 if start is None else start + 1)
        if match[1]:
            failure = with_details(failure, location=match[1])
        self.add(MatchRole.DIAGNOSTIC, failure, cursor)

    @on(r"^FAILED: (?:\[code=\d+\] )?\S*[/.]\S+")
    def on_ninja(self, _: re.Match[str], cursor: LogCursor) -> None:
        """Skip the echoed command, and leave its output unconsumed for the compilers' format."""
        lines = cursor.lines_after(30)
        end = next((n for n, line in enumerate(lines) if _NINJA_END.match(line)), len(lines))
        body = ["", *lines[1:end]]
        nonblank = [n for n, line in enumerate(body, 1) if line.strip()]
        errors = (n for n in nonblank if "error" in body[n - 1].lower())
        shown = next(errors, max(nonblank, default=0))
        self.add_error(MatchRole.TOOL, cursor, "build", body, shown)

    @on(
        r"^\S*make(?:\[\d+\])?: \*\*\* No (?:rule to make|targets)",
        r"^(?:ninja|xcodebuild|configure): error: ",
        rf"^{MAVEN_PREFIX}\[(?:ERROR|FATAL)\] \S.* @ .*line \d+, column \d+",
        r"^\S*meson\.build:\d+:\d+: ERROR: ",
    )
    def on_plain_error(self, _: re.Match[str], cursor: LogCursor) -> None:
        self.add_error(MatchRole.TOOL, cursor, "build")

    @on(r"^\* What went wrong:$", r"^Execution failed for task '")
    def on_gradle(self, _: re.Match[str], cursor: LogCursor) -> None:
        body = cursor.take_until(_GRADLE_END, 40)
        reasons = (n for n, line in enumerate(body, 1) if _GRADLE_REASON.match(line))
        shown = next(reasons, 1 if body and cursor.text.startswith("*") else 0)
        kind = _kind_of_task(" ".join([cursor.text, *body[:1]]))
        self.add_error(MatchRole.TOOL, cursor, kind, body, shown)

    @on(rf"^{MAVEN_PREFIX}\[(?:ERROR|FATAL)\] (?:Failed to execute goal|Non-\w+able|Plugin ).*")
    def on_maven(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.add_error(MatchRole.TOOL, cursor, _kind_of_task(match[0][:200]))

    @on(r"^(?:error|Error): \S")
    def on_error_with_causes(self, _: re.Match[str], cursor: LogCursor) -> bool:
        """Show the root cause, which cargo, uv and other Rust programs list last."""
        if not "".join(cursor.lines_after(2)).lstrip().startswith(("Caused by:", "cause: ")):
            return False
        body = cursor.take_until(_CAUSES_END, 3000)
        # A build script's output comes last, and its panic says more than its exit status.
        causes = [
            n + 1 if line.endswith(":") else n
            for n, line in enumerate(body, 1)
            if _CAUSE.match(line) or " panicked at " in line
        ]
        kind: FailureKind = "dependency" if _FETCHING.search(cursor.text) else "build"
        self.add_error(MatchRole.TOOL, cursor, kind, body, min([*causes[-1:], len(body)]))
        return True

    @on(r"^\S.*: error: (?:unrecognized arguments|the following arguments are required): ")
    def on_usage_error(self, _: re.Match[str], cursor: LogCursor) -> None:
        self.add_error(MatchRole.TOOL, cursor, "config")

    @on(r"^│ Error: ")
    def on_terraform(self, _: re.Match[str], cursor: LogCursor) -> None:
        body = cursor.take_until(re.compile(r"\n(?! *│)".encode()), 30)
        self.add_error(MatchRole.TOOL, cursor, "other", body)

    @on(r"^\w+(?:Error|Exception)?: \S+\.ps1:\d+$")
    def on_powershell(self, _: re.Match[str], cursor: LogCursor) -> None:
        body = cursor.take_until(re.compile(rb"\n(?!Line \|| *+\d*+ ?\|)"), 12)
        messages = (n for n, line in enumerate(body, 1) if re.match(r" +\| [^ ~]", line))
        self.add_error(MatchRole.TOOL, cursor, "config", body, next(messages, 0))


def _kind_of_task(text: str) -> FailureKind:
    if "Could not resolve" in text:
        return "dependency"
    return "lint" if _LINT_TASK.search(text) else "build"
