"""Parse crashes: faulthandler, debuggers, sanitizers, C++ aborts, Go panics and fatal signals."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from triage.core.failure import Failure, Frame
from triage.core.patterns import Phrases
from triage.readers.error_text import shorten, with_details
from triage.readers.library_errors import onnx_error_details
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import LogFormat, failure_at, on, running_test
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.stacks import go, native
from triage.readers.stacks.exceptions import read_python_frame

_DUMP_END = re.compile(
    rb"\n(?![ \n]|Thread 0x|Current thread|Stack \(|Python runtime|Extension mod)"
)
_TERMINATE_END = re.compile(
    rb"\n(?![ \n]|frame #|Exception raised|CUDA kernel|For debug|Compile w)"
)
_SANITIZER_END = re.compile(rb"\n(?:==\d++==ABORTING|={18}\n|Shadow bytes|\[)")
_JVM_REPORT_END = re.compile(rb"\n(?!#(?!#))")
_TIMEOUT_END = re.compile(rb"\n(?:\++ Timeout \+|=====)")
_SIGNAL_MESSAGES = (
    r"(?:Segmentation fault|Aborted|Abort trap|Bus error|Illegal instruction|Killed"
    r"|Floating point exception)"
)
_ENDED_BY_SIGNAL = Phrases(
    r"([Rr]eceived|[Cc]aught|with|by|[Ff]atal) signal:? (\d+,? )?[<(]?(Signals\.)?"
    r"SIG(SEGV|ABRT|BUS|FPE|ILL|KILL)",
    r"died with <Signals\.SIG[A-Z]+|\(signal: \d+, SIG[A-Z]+|Signal \d+ \(SIG[A-Z]+\) received",
)
_KILL_COMMAND = re.compile(r"\++ (?:sudo |xargs )?(?:p?kill|killall) ")
# Two crash reports within this many lines describe the same crash.
_SAME_CRASH = 5
_SIGNALS = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV"}
_WINDOWS_EXCEPTIONS = {
    0xC0000005: "access violation",
    0xC00000FD: "stack overflow",
    0xC0000409: "fail-fast",
}
_SIGNAL_BY_WORDS = {
    "segmentation fault": "SIGSEGV",
    "segfault": "SIGSEGV",
    "abort": "SIGABRT",
    "floating point exception": "SIGFPE",
    "floating-point exception": "SIGFPE",
    "bus error": "SIGBUS",
    "illegal instruction": "SIGILL",
    "killed": "SIGKILL",
    "access violation": "access violation",
}
_Stack = tuple[Frame, ...]


def signal_of_exit_code(code: int) -> str | None:
    """Return the signal or the Windows exception that an exit code stands for, if any."""
    # Shells add 128 to the signal, Python negates it, and a Windows status may be shown signed.
    number = -code if code < 0 else code - 128
    return _WINDOWS_EXCEPTIONS.get(code & 0xFFFFFFFF) or _SIGNALS.get(number)


def _signal_named_in(text: str) -> str | None:
    lowered = text.lower()
    names = (name for name in _SIGNALS.values() if name in text)
    words = (name for phrase, name in _SIGNAL_BY_WORDS.items() if phrase in lowered)
    return next(names, None) or next(words, None)


class Crashes(LogFormat):
    # A worker's crash explains a rerun in a green step.
    reports_tests = True
    _last: LogMatch | None = None

    @on(r"(?:Fatal Python error|Windows fatal exception): (.*)")
    def on_faulthandler(self, match: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.take_until(_DUMP_END, 3000)
        # Windows also reports exceptions that were then handled.
        if match[1].startswith("code 0x"):
            return
        start = next((n for n, line in enumerate(lines) if line.startswith("Current thread")), 1)
        frames = _python_frames(takewhile(str.strip, lines[start + 1 :]))
        self._add_crash(match[0], cursor, lines[start:], frames[::-1])

    @on(r"terminate called (?:after throwing an instance of '(.*?)'|without|recursively).*")
    def on_terminate(self, match: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.take_until(_TERMINATE_END, 200)
        crash = self._add_crash(match[0], cursor, lines, native.read_stack(lines), "SIGABRT")
        failure = replace(crash.failure, error_type=match[1] or crash.failure.error_type)
        index = next((n for n, line in enumerate(lines[:4]) if "what():" in line), None)
        if index is not None:
            line = lines[index].strip()
            message = line.partition("what():")[2].strip()
            failure = replace(failure, message=message, errors=(*failure.errors, line))
            failure = with_details(failure, **onnx_error_details(message))
            if message != failure.error_type:
                failure = replace(failure, line=line, line_number=cursor.number + 1 + index)
        crash.failure = failure

    @on(r"^libc\+\+abi(?:\.dylib)?: terminating .*", r"^\S+: \S+:\d+: .*Assertion `.*' failed\.")
    @on(
        r"^(?:corrupted (?:size vs|double-linked)|double free or corr|\*\*\* stack smashing).*",
        r"^(?:free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): .*",
    )
    def on_abort(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._add_crash(match[0], cursor, [], (), "SIGABRT")

    @on(
        r'^(?:Thread \S+ "[^"]*"|Program) (?:received|terminated with) signal SIG(?:SEGV|ABRT|BUS'
        r"|FPE|ILL).*",
        r"^\* thread #\d+.*stop reason = (?:EXC_BAD|signal SIG).*",
        r"^\*\*\* SIG[A-Z]+ .*received.*",
        r"^# +(?:SIG[A-Z]+|EXCEPTION_ACCESS_VIOLATION) \(0x.*",
    )
    def on_debugger(self, match: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.lines_after(200)
        self._add_crash(match[0], cursor, lines, native.read_stack(lines))

    @on(r"^# There is insufficient memory for the Java Runtime.*")
    def on_jvm_out_of_memory(self, match: re.Match[str], cursor: LogCursor) -> None:
        self._add_crash(match[0], cursor, cursor.take_until(_JVM_REPORT_END, 30), ())

    @on(r"(?:ERROR|WARNING): (\w+Sanitizer): ([\w -]+?)(?: on | \(|:|$).*")
    def on_sanitizer(self, match: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.take_until(_SANITIZER_END, 300)
        crash = self._add_crash(match[0], cursor, lines, native.read_stack(lines))
        crash.failure = replace(crash.failure, error_type=match[1], message=match[2])

    @on(r"^\S+:\d+:\d+: runtime error: .*", r"^\S+:\d+: Fatal error: .*")
    def on_runtime_check(self, match: re.Match[str], cursor: LogCursor) -> None:
        """Read a failed check of UBSan or Swift."""
        lines = cursor.lines_after(30)
        self._add_crash(match[0], cursor, lines, native.read_stack(lines))

    @on(r"^(?:panic|fatal error): .*")
    def on_go_panic(self, match: re.Match[str], cursor: LogCursor) -> bool:
        lines = cursor.lines_after(12)
        if not any(line.startswith(("goroutine ", "runtime stack:")) for line in lines):
            return False
        crash = self._add_crash(match[0], cursor, lines, go.read_stack(cursor.lines_after(100)))
        if lines[0].strip() == "running tests:":
            # On a timeout, the first stack is the timer's and not that of the test that hung.
            test = lines[1].strip().partition(" ")[0]
            crash.failure = replace(crash.failure, test=test, frames=())
        return True

    @on(r"\+\+\+ Timeout \+\+\+")
    def on_pytest_timeout(self, _: re.Match[str], cursor: LogCursor) -> None:
        """Read the stacks that pytest-timeout dumps before its `thread` method ends the process."""
        lines = cursor.take_until(_TIMEOUT_END, 3000)
        if any("+ Timeout +" in line for line in cursor.lines_after(1)):
            cursor.take(1)
        start = next((n for n, line in enumerate(lines) if "~ Stack of MainThread" in line), 0)
        stack = takewhile(lambda line: not line.startswith("~"), lines[start + 1 :])
        crash = self._add_crash(cursor.text, cursor, lines[-10:], _python_frames(stack))
        crash.failure = replace(crash.failure, message="Timeout")

    @on(rf"^(?:\S+: line \d+: +\d+ )?{_SIGNAL_MESSAGES}(?:: \d+)?(?: +\(core dumped\).*|  +\S.*|$)")
    def on_shell_report(self, _: re.Match[str], cursor: LogCursor) -> None:
        signal, test = _signal_named_in(cursor.text), running_test(cursor)
        if signal == "SIGKILL" and any(map(_KILL_COMMAND.match, cursor.lines_before(5))):
            self._add_signal(signal, cursor).accounted_for = True
            return
        # A test that crashes its runner gets no report. Add it, or earlier failures would hide it.
        if test and signal != "SIGKILL" and not (self._last and self._last.during_test == test):
            self._add_crash(cursor.text, cursor, [], ())
        else:
            self._add_signal(signal, cursor)

    @on(rf" \.\.\. ((?:\S+: line \d+: +\d+ )?{_SIGNAL_MESSAGES}(?: +\(core dumped\).*|  +\S.*|$))")
    def on_shell_report_in_test_line(self, match: re.Match[str], cursor: LogCursor) -> bool:
        """Read a shell's report on the line that `unittest -v` leaves open while a test runs."""
        if not running_test(cursor) or _signal_named_in(match[1]) == "SIGKILL":
            return False
        self._add_crash(match[1], cursor, [], ())
        return True

    @on(r"SIG[A-Z]")
    def on_signal(self, _: re.Match[str], cursor: LogCursor) -> bool:
        if is_reported := _ENDED_BY_SIGNAL.found_in(cursor.line):
            self._add_signal(_signal_named_in(cursor.text), cursor)
        return is_reported

    @on(
        r"(?:exit code|exitcode:|exit status|return code =) "
        r"(-\d{1,2}|13[4-9]|-107374\d{4}|322122\d{4})\b"
    )
    def on_exit_code(self, match: re.Match[str], cursor: LogCursor) -> bool:
        signal = signal_of_exit_code(int(match[1]))
        if signal and not cursor.text.startswith("Process completed"):
            self._add_signal(signal, cursor)
        return bool(signal)

    def _add_signal(self, signal: str | None, cursor: LogCursor) -> LogMatch:
        name = signal or "signal"
        failure = failure_at(cursor, "crash")
        failure = replace(failure, error_type=name, message=name, details={"signal": name})
        return self.add(MatchRole.SIGNAL, failure, cursor)

    def _add_crash(
        self, line: str, cursor: LogCursor, body: list[str], frames: _Stack, signal: str = ""
    ) -> LogMatch:
        """Add a crash, or complete the previous one if this is a second report of it."""
        line = shorten(line)
        signal = signal or _signal_named_in(line) or ""
        last = self._last
        # An abort is reported twice: by the C++ runtime, then by faulthandler or the debugger.
        if last and cursor.number - last.last_line <= _SAME_CRASH and not last.failure.frames:
            last.failure, last.last_line = replace(last.failure, frames=frames), cursor.last_number
            if signal == "SIGABRT" and frames:
                return last
        gives_abort_reason = signal == "SIGABRT" and not _signal_named_in(line)
        failure = Failure(
            line,
            "crash",
            test=running_test(cursor) or _test_in_stack(frames),
            error_type=signal or None,
            message=line if gives_abort_reason else signal,
            errors=(line,),
            frames=frames,
            excerpt="\n".join([line, *body[:10]]).rstrip(),
            line_number=cursor.number,
            details={"signal": signal} if signal else {},
        )
        self._last = self.add(MatchRole.CRASH, failure, cursor)
        self._last.during_test = failure.test
        return self._last


def _python_frames(lines: Iterable[str]) -> _Stack:
    return tuple(filter(None, map(read_python_frame, lines)))


def _test_in_stack(frames: _Stack) -> str | None:
    """Return the outermost test function. A name ending in `_` is a template for many tests."""
    for frame in frames:
        file = re.split(r"[/\\]", frame.file)[-1]
        if "test" in file and re.fullmatch(r"test_\w*[^_]", frame.function):
            return f"{file}::{frame.function}"
    return None
