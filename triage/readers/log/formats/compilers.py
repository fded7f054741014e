"""Compilers and linkers: gcc, clang, nvcc, MSVC, swiftc, rustc, go, javac, kotlinc and tsc."""

from __future__ import annotations

import re

from triage.core.failure import FailureKind
from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.jvm import MAVEN_PREFIX
from triage.readers.log.matches import Format, Role, failure_at, on

_PATH = r"(?:[A-Za-z]:)?[^\s:]+"
_CONTEXT_END = re.compile(rb"\n(?![ \t]++[\d|^~=-]|\d++ ++\||[ \t]++(?:symbol|location): )")
_RUST_END = re.compile(rb"\n(?:\n|[a-z])")


class Diagnostics(Format):
    def diagnose(
        self,
        kind: FailureKind,
        at: Cursor,
        place: str = "",
        message: str = "",
        body: list[str] | None = None,
    ) -> None:
        """Only the line itself is the error: the rest quotes source code."""
        failure = failure_at(at, kind, at.take_until(_CONTEXT_END, 8) if body is None else body)
        failure.errors, failure.message = (at.text,), message
        if place:
            failure.details["location"] = place
        self.add(Role.DIAGNOSTIC, failure, at)


class Compilers(Diagnostics):
    @on(
        rf"^(?:❌ +)?({_PATH}):(\d+):(?:\d+:)? (?:fatal |internal compiler )?error: (.*)",
        r"^(?:\d+>)?(\S.*?)\((\d+)(?:,\d+)?\) ?: (?:fatal |catastrophic )?error[^:]*: (.*)",
        rf"^({_PATH}):(\d+):\d+ - error (TS\d+: .*)",
        rf"^{MAVEN_PREFIX}\[ERROR\] ({_PATH}):\[(\d+),\d+\] (.*)",
        rf"^(?:vet: )?({_PATH}\.(?:go|pyx|proto)):(\d+):\d+: (.*)",
        r"^e: (?:file://)?(\S+?):(?: \()?(\d+)[:,] ?\d+\)?:? (.*)",
    )
    def on_error(self, match: re.Match[str], at: Cursor) -> None:
        self.diagnose("build", at, f"{match[1]}:{match[2]}", match[3])

    @on(r"^error(?:\[E\d+\])?: (.*)")
    def on_rustc_error(self, match: re.Match[str], at: Cursor) -> bool:
        following = "".join(at.ahead(1)).strip()
        if match[1].startswith("linking with "):
            body = at.take_until(_RUST_END, 60)
            reasons = (n for n, line in enumerate(body, 1) if _LINK_REASON.search(line[:600]))
            failure = failure_at(at, "build", body, shown=next(reasons, 0))
            failure.errors, failure.error_numbers = (failure.line,), ()
            self.add(Role.DIAGNOSTIC, failure, at)
        elif following.startswith("--> "):
            body = at.take_until(_RUST_END, 60)
            kind: FailureKind = "lint" if any("clippy" in line for line in body) else "build"
            self.diagnose(kind, at, following[4:].rpartition(":")[0], match[1], body)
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
    def on_toolchain_error(self, match: re.Match[str], at: Cursor) -> bool:
        if "linker command failed" in match[1]:
            return False
        self.diagnose("build", at, message=match[1])
        return True

    @on(r"^Undefined symbols for architecture ")
    def on_apple_linker_error(self, _: re.Match[str], at: Cursor) -> None:
        body = at.take_indented(20)
        self.diagnose("build", at, message=" ".join([at.text, *body[:1]]), body=body)


_LINK_REASON = re.compile(r"undefined (reference|symbol)|cannot find|No space|[Kk]illed|: error: ")
