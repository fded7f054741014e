"""Crashes: faulthandler, debuggers, sanitizers, C++ aborts, Go panics and the shell's reports."""

from __future__ import annotations

import re

from triage.core.failure import Failure, Frame
from triage.readers import onnx_runtime
from triage.readers.error_text import shorten
from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.running_test import running_test, stacked_test
from triage.readers.log.matches import Format, LogMatch, Role, failure_at, on
from triage.readers.log.signals import signal_named_in, signal_of_exit_code
from triage.readers.stacks import go, native, python

_DUMP_END = re.compile(
    rb"\n(?![ \n]|Thread 0x|Current thread|Stack \(|Python runtime|Extension mod)"
)
_TERMINATE_END = re.compile(
    rb"\n(?![ \n]|frame #|Exception raised|CUDA kernel|For debug|Compile w)"
)
_SANITIZER_END = re.compile(rb"\n(?:==\d++==ABORTING|={18}\n|Shadow bytes|\[)")
_TIMEOUT_END = re.compile(rb"\n(?:\++ Timeout \+|=====)")
_DEATHS = (
    r"(?:Segmentation fault|Aborted|Abort trap|Bus error|Illegal instruction|Killed"
    r"|Floating point exception)"
)
_KILL_COMMAND = re.compile(r"\++ (?:sudo |xargs )?(?:p?kill|killall) ")
_SAME_CRASH = 5


class Crashes(Format):
    # A worker's crash explains a rerun in a green step.
    reports_tests = True

    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._last: LogMatch | None = None

    @on(r"(?:Fatal Python error|Windows fatal exception): (.*)")
    def on_faulthandler(self, match: re.Match[str], at: Cursor) -> None:
        lines = at.take_until(_DUMP_END, 3000)
        # Windows also reports exceptions that were then handled.
        if match[1].startswith("code 0x"):
            return
        start = next((n for n, line in enumerate(lines) if line.startswith("Current thread")), 1)
        frames = []
        for line in lines[start + 1 :]:
            if frame := python.FRAME.match(line.lstrip()):
                frames.append(Frame(frame[1], frame[3] or "<module>", int(frame[2])))
            elif not line.strip():
                break
        self._crash(match[0], at, lines[start:], tuple(reversed(frames)))

    @on(r"terminate called (?:after throwing an instance of '(.*?)'|without|recursively).*")
    def on_terminate(self, match: re.Match[str], at: Cursor) -> None:
        lines = at.take_until(_TERMINATE_END, 200)
        failure = self._crash(match[0], at, lines, native.read_stack(lines), "SIGABRT")
        failure.error_type = match[1] or failure.error_type
        what = next((n for n, line in enumerate(lines[:4]) if "what():" in line), None)
        if what is not None:
            failure.message = lines[what].partition("what():")[2].strip()
            failure.errors += (lines[what].strip(),)
            failure.details |= onnx_runtime.error_details(failure.message)
            if failure.message != failure.error_type:
                failure.line, failure.line_number = lines[what].strip(), at.number + 1 + what

    @on(r"^libc\+\+abi(?:\.dylib)?: terminating .*", r"^\S+: \S+:\d+: .*Assertion `.*' failed\.")
    @on(
        r"^(?:corrupted (?:size vs|double-linked)|double free or corr|\*\*\* stack smashing).*",
        r"^(?:free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): .*",
    )
    def on_abort(self, match: re.Match[str], at: Cursor) -> None:
        self._crash(match[0], at, [], (), "SIGABRT")

    @on(
        r'^(?:Thread \S+ "[^"]*"|Program) (?:received|terminated with) signal SIG(?:SEGV|ABRT|BUS'
        r"|FPE|ILL).*",
        r"^\* thread #\d+.*stop reason = (?:EXC_BAD|signal SIG).*",
        r"^\*\*\* SIG[A-Z]+ .*received.*",
        r"^# +(?:SIG[A-Z]+|EXCEPTION_ACCESS_VIOLATION) \(0x.*",
    )
    def on_debugger(self, match: re.Match[str], at: Cursor) -> None:
        lines = at.ahead(200)
        self._crash(match[0], at, lines, native.read_stack(lines))

    @on(r"(?:ERROR|WARNING): (\w+Sanitizer): ([\w -]+?)(?: on | \(|:|$).*")
    def on_sanitizer(self, match: re.Match[str], at: Cursor) -> None:
        lines = at.take_until(_SANITIZER_END, 300)
        failure = self._crash(match[0], at, lines, native.read_stack(lines))
        failure.error_type, failure.message = match[1], match[2]

    @on(r"^\S+:\d+:\d+: runtime error: .*", r"^\S+:\d+: Fatal error: .*")
    def on_checked_fault(self, match: re.Match[str], at: Cursor) -> None:
        lines = at.ahead(30)
        self._crash(match[0], at, lines, native.read_stack(lines))

    @on(r"^(?:panic|fatal error): .*")
    def on_go_panic(self, match: re.Match[str], at: Cursor) -> bool:
        lines = at.ahead(12)
        if not any(line.startswith(("goroutine ", "runtime stack:")) for line in lines):
            return False
        failure = self._crash(match[0], at, lines, go.read_stack(at.ahead(100)))
        if lines[0].strip() == "running tests:":
            failure.test = lines[1].strip().partition(" ")[0]
            # The first stack is the alarm's, whichever test hung.
            failure.frames = ()
        return True

    @on(r"\+\+\+ Timeout \+\+\+")
    def on_pytest_timeout(self, _: re.Match[str], at: Cursor) -> None:
        """pytest-timeout dumps each thread and, with its `thread` method, ends the process."""
        lines = at.take_until(_TIMEOUT_END, 3000)
        at.take(sum("+ Timeout +" in line for line in at.ahead(1)))
        start = next((n for n, line in enumerate(lines) if "~ Stack of MainThread" in line), 0)
        frames = []
        for line in lines[start + 1 :]:
            if line.startswith("~"):
                break
            if frame := python.FRAME.match(line.lstrip()):
                frames.append(Frame(frame[1], frame[3] or "<module>", int(frame[2])))
        self._crash(at.text, at, lines[-10:], tuple(frames)).message = "Timeout"

    @on(rf"^(?:\S+: line \d+: +\d+ )?{_DEATHS}(?:: \d+)?(?: +\(core dumped\).*|  +\S.*|$)")
    def on_shell_report(self, _: re.Match[str], at: Cursor) -> None:
        signal, test = signal_named_in(at.text), running_test(at)
        if signal == "SIGKILL" and any(map(_KILL_COMMAND.match, at.behind(5))):
            self._signal(signal, at).settled = True
            return
        # A test that takes its runner down gets no report, and earlier tests must not hide it.
        if test and signal != "SIGKILL" and not (self._last and self._last.during == test):
            self._crash(at.text, at, [], ())
        else:
            self._signal(signal, at)

    @on(
        r"(?:[Rr]eceived|[Cc]aught|with|by|[Ff]atal) signal:? (?:\d+,? )?[<(]?(?:Signals\.)?"
        r"SIG(?:SEGV|ABRT|BUS|FPE|ILL|KILL)",
        r"died with <Signals\.SIG[A-Z]+|\(signal: \d+, SIG[A-Z]+|Signal \d+ \(SIG[A-Z]+\) received",
    )
    def on_signal(self, _: re.Match[str], at: Cursor) -> None:
        self._signal(signal_named_in(at.text), at)

    @on(
        r"(?:exit code|exitcode:|exit status|return code =) "
        r"(-\d{1,2}|13[4-9]|-107374\d{4}|322122\d{4})\b"
    )
    def on_exit_code(self, match: re.Match[str], at: Cursor) -> bool:
        signal = signal_of_exit_code(int(match[1]))
        if signal and not at.text.startswith("Process completed"):
            self._signal(signal, at)
        return bool(signal)

    def _signal(self, signal: str | None, at: Cursor) -> LogMatch:
        failure = failure_at(at, "crash")
        failure.error_type = failure.message = failure.details["signal"] = signal or "signal"
        return self.add(Role.SIGNAL, failure, at)

    def _crash(
        self,
        line: str,
        at: Cursor,
        body: list[str],
        frames: tuple[Frame, ...],
        signal: str | None = None,
    ) -> Failure:
        line = shorten(line)
        signal = signal or signal_named_in(line)
        last = self._last
        # An abort is told twice: by the C++ runtime, then by faulthandler or the debugger.
        if last and at.number - last.last <= _SAME_CRASH and not last.failure.frames:
            last.failure.frames, last.last = frames, at.last_number
            if signal == "SIGABRT" and frames:
                return last.failure
        failure = Failure(
            line,
            "crash",
            test=running_test(at) or stacked_test(frames),
            error_type=signal,
            message=signal or "",
            errors=(line,),
            frames=frames,
            excerpt="\n".join([line, *body[:10]]).rstrip(),
            line_number=at.number,
            details={"signal": signal} if signal else {},
        )
        if signal == "SIGABRT" and not signal_named_in(line):
            failure.message = line
        self._last = self.add(Role.CRASH, failure, at)
        self._last.during = failure.test
        return failure
