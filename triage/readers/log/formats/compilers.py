"""Parse the errors of linkers, gcc, clang, nvcc, MSVC, swiftc, rustc, go, javac, kotlinc, tsc."""

import re
from dataclasses import replace

from triage.core.failure import Failure, FailureKind
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import MAVEN_PREFIX, LogFormat, excerpt_of, failure_at, on
from triage.readers.log.matches import MatchRole

PATH = r"(?:[A-Za-z]:)?[^\s:]+"
_CONTEXT_END = re.compile(rb"\n(?![ \t]++[\d|^~=-]|\d++ ++\||[ \t]++(?:symbol|location): )")
_RUST_END = re.compile(rb"\n(?:\n|[a-z])")
_LINK_REASON = re.compile(r"undefined (reference|symbol)|cannot find|No space|[Kk]illed|: error: ")


class DiagnosticFormat(LogFormat):
    """A format whose errors are one line each, followed by quoted source code."""

    def add_diagnostic(
        self,
        kind: FailureKind,
        cursor: LogCursor,
        location: str = "",
        message: str = "",
        body: list[str] | None = None,
    ) -> None:
        """Add the cursor's line as the only error line, so that no rule matches quoted code."""
        body = cursor.take_until(_CONTEXT_END, 8) if body is None else body
        line, number = cursor.text, cursor.number
        failure = Failure(
            line,
            kind,
            message=message,
            errors=(line,),
            error_numbers=(number,),
            excerpt=excerpt_of([line, *body]),
            line_number=number,
            details={"location": location} if location else {},
        )
        self.add(MatchRole.DIAGNOSTIC, failure, cursor)


class Compilers(DiagnosticFormat):
    @on(
        rf"^(?:❌ +)?({PATH}):(\d+):(?:\d+:)? (?:fatal |internal compiler )?error: (.*)",
        r"^(?:\d+>)?(\S.*?)\((\d+)(?:,\d+)?\) ?: (?:fatal |catastrophic )?error[^:]*: (.*)",
        rf"^({PATH}):(\d+):\d+ - error (TS\d+: .*)",
        rf"^{MAVEN_PREFIX}\[ERROR\] ({PATH}):\[(\d+),\d+\] (.*)",
        rf"^(?:vet: )?({PATH}\.(?:go|pyx|proto)):(\d+):\d+: (.*)",
        r"^e: (?:file://)?(\S+?):(?: \()?(\d+)[:,] ?\d+\)?:? (.*)",
    )
    def on_error(self, match: re.Match[str], cursor: LogCursor) -> None:
        self.add_diagnostic("build", cursor, f"{match[1]}:{match[2]}", match[3])

    @on(r"^error(?:\[E\d+\])?: (.*)")
    def on_rustc_error(self, match: re.Match[str], cursor: LogCursor) -> bool:
        following = "".join(cursor.lines_after(1)).strip()
        if match[1].startswith("linking with "):
            body = cursor.take_until(_RUST_END, 60)
            reasons = (n for n, line in enumerate(body, 1) if _LINK_REASON.search(line[:600]))
            failure = failure_at(cursor, "build", body, shown=next(reasons, 0))
            failure = replace(failure, errors=(failure.line,), error_numbers=())
            self.add(MatchRole.DIAGNOSTIC, failure, cursor)
        elif following.startswith("--> "):
            body = cursor.take_until(_RUST_END, 60)
            kind: FailureKind = "lint" if any("clippy" in line for line in body) else "build"
            self.add_diagnostic(kind, cursor, following[4:].rpartition(":")[0], match[1], body)
        else:
            return False
        return True

    @on(
        r"^\S.*: ((?:undefined reference to|multiple definition of) .*)",
        r"^(?:\S*/)?(?:[\w.-]+-)?(?:ld|ld\.\w+|lld|ld64\.lld|lld-link|mold)(?:\.exe)?: "
        r"((?:error|fatal|cannot|can't|library|framework|final link|symbol\(s\)).*)",
        r"^(?:\S*/)?(?:[\w.-]+-)?(?:gcc|g\+\+|c\+\+|cc|cc1|cc1plus|clang|clang\+\+|swiftc|nvcc"
        r"|ptxas|nvlink|hipcc|icpx)(?:-\d+)?(?:\.exe)?:? +((?:fatal error|error|fatal) *: .*)",
        r"^\S.* : (?:fatal )?error (LNK\d+: .*)",
        r"^(<unknown>:0: error: .*)",
    )
    def on_toolchain_error(self, match: re.Match[str], cursor: LogCursor) -> bool:
        if "linker command failed" in match[1]:
            return False
        self.add_diagnostic("build", cursor, message=match[1])
        return True

    @on(r"^Undefined symbols for architecture ")
    def on_apple_linker_error(self, _: re.Match[str], cursor: LogCursor) -> None:
        body = cursor.take_indented(20)
        self.add_diagnostic("build", cursor, message=" ".join([cursor.text, *body[:1]]), body=body)
