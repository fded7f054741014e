"""Parse pytest's output: every traceback style, xdist, subtests, reruns and collection errors."""

import re
from dataclasses import replace

from triage.core.failure import Failure
from triage.readers.error_text import parse_error_lines
from triage.readers.library_errors import is_vague_hub_error, with_hub_response
from triage.readers.log.cursor import LogCursor, decode_lines
from triage.readers.log.formats.base import LogFormat, failure_at, match_at, on
from triage.readers.log.formats.pytest_session import WORKER_CRASH, PytestSession, StatusLine
from triage.readers.log.formats.retries import RETRY_WITHIN, installed_other_packages
from triage.readers.log.matches import LogMatch, MatchRole
from triage.readers.wording import blames_another_process

# Balanced brackets come first, since a parameter may itself hold "] - ".
_PARAMETERS = r"\[(?:(?:[^\[\]]|\[[^\[\]]*\])*|.*?)\]"
_NODE = rf"[^\s:]+\.\w+::[^\s\[]+(?:{_PARAMETERS})?"
_ANY_NODE = rf"(?:{_NODE}|\S+\.py|[\w.]+\[.*?\])"
_COUNTS = r"((?:\d+ [a-z]+(?: [a-z]+)?, )*\d+ [a-z]+(?: [a-z]+)?) in [\d.]+(?:s| seconds)"
_SECTION_END = re.compile(
    rb"\n(?:_++ (?!_ )[^\n]*_ *+(?=\n|\Z)|=++ [^\n]*= *+(?=\n|\Z)|!!!!|-++ (?:generated |coverage:)"
    rb"|\d++ (?:failed|passed|error)[^\n]* in [\d.]++s)"
)
_CAPTURED = re.compile(rb"\n-++ Captured ")
_COUNT = re.compile(r"(\d{1,9}) (subtests )?([a-z]+)")
_MAX_OUTPUT = 1 << 20
_REPORT_HEAD, _REPORT_TAIL = 3000, 2000


class Pytest(LogFormat):
    reports_tests = True

    def __init__(self, matches: list[LogMatch]) -> None:
        super().__init__(matches)
        self._session = PytestSession()
        self._part = ""
        """The title of the last `=== banner ===`, such as "FAILURES"."""
        self._failed_sessions: list[tuple[str, int, int, list[LogMatch]]] = []
        """Each one's platform, summary line, number of tests, and failed tests."""

    @on(rf"^=+ {_COUNTS}.* =+$", rf"^{_COUNTS}(?: \([\d:]+\))?$")
    def on_counts(self, match: re.Match[str], cursor: LogCursor) -> bool:
        counts = {name.rstrip("s"): int(n) for n, sub, name in _COUNT.findall(match[1]) if not sub}
        if not counts.keys() & {"passed", "failed", "error", "skipped", "deselected", "xfailed"}:
            return False
        session = self._session
        failed = counts.get("failed", 0) + counts.get("error", 0)
        named = max(len(session.sections), session.count_statuses())
        failures = self._close(all_failures_named=named >= failed)
        # Add a failure for the tests that were counted but not named, so that the named ones cannot
        # excuse them. In a log that starts mid-session, names may simply have been cut off.
        if failed > named and (session.first_line or not named):
            failures.append(self.add_error(MatchRole.TEST, cursor, "test"))
        elif counts.get("rerun") and not (failed or session.rerun):
            self.add_error(MatchRole.TEST, cursor, "test").mark_passed_on_retry()
        if not session.aborted:
            self._account_for_printed_errors(session)
            total = failed + counts.get("passed", 0)
            self._mark_retried_tests(session, cursor, total, all_passed=not failed)
            if failures:
                self._failed_sessions.append((session.platform, cursor.number, total, failures))
            self.add_test_summary(bool(failures), cursor).environment = session.platform
        return True

    @on(r"^=+ (test session starts|[A-Z]+|[a-z ]*summary[a-z ()]*|slowest .*|tests coverage) =+$")
    def on_banner(self, match: re.Match[str], cursor: LogCursor) -> None:
        if match[1] == "test session starts":
            self._close(all_failures_named=False)
            header = cursor.lines_after(12)
            self._session = PytestSession(
                first_line=cursor.number,
                offset=cursor.start,
                platform=next((line for line in header if line.startswith("platform ")), ""),
                only_last_failed=any(line.startswith("run-last-failure: rerun") for line in header),
            )
        self._part = match[1]

    @on(r"^_+ ([^_ ].*?|_[^ ].*?) _+$")
    def on_section(self, match: re.Match[str], cursor: LogCursor) -> bool:
        title = match[1]
        in_report = self._part in ("FAILURES", "ERRORS", "RERUNS", "PASSES", "XFAILURES", "XPASSES")
        # A partial log may start after the banner.
        if not in_report and (self._part or not re.search(r"(?i)test", title)):
            return False
        text = cursor.take_bytes_until(_SECTION_END)
        if "PASSES" in self._part or self._part == "XFAILURES":
            return True
        log_match = _read_section(text, cursor, cursor.number + 1)
        if self._part == "RERUNS":
            self._session.rerun_sections.setdefault(title, log_match)
        else:
            self._session.sections.append((title, log_match))
        return True

    @on(
        rf"^(?:FAILED|ERROR) (?:\[[\d.]+s\] )?({_ANY_NODE})(?: - (.*))?$",
        rf"^SUBFAILED[(\[ ].*? ({_NODE})(?: - (.*))?$",
        rf"^\S.*[)\]] SUBFAIL ({_NODE})(?: - (.*))?$",
        rf"^\[gw\d+\] .*(?:FAILED|ERROR|SUBFAIL\S*) ({_NODE})()$",
        rf"^({_NODE}) (?:<- \S+ )?(?:FAILED|ERROR|SUBFAILED)\b()",
    )
    def on_failed(self, match: re.Match[str], cursor: LogCursor) -> None:
        test, line = match[1], cursor.text
        outside_call = "ERROR" in line.partition(" - ")[0].replace(test, "")
        self._session.add_status(test, StatusLine(line, cursor.number, match[2]), outside_call)

    @on(rf"^(?:\[gw\d+\] .*)?RERUN ({_NODE})", rf"^({_NODE}) (?:<- \S+ )?(?:\(')?RERUN\b")
    def on_rerun(self, match: re.Match[str], cursor: LogCursor) -> None:
        test = match[1]
        failure = Failure(cursor.text, "test", excerpt=cursor.text, line_number=cursor.number)
        self._session.rerun.setdefault(test, match_at(MatchRole.TEST, failure, cursor))
        if _shows_pass(cursor.data, test, cursor.end, cursor.end + (16 << 10)):
            self._session.passed_after_rerun.add(test)

    @on(r"^(?:[A-Za-z]:)?\S+\.py:\d+: ((?:[\w.]+(?:Error|Exception)\b|Failed: |assert ).*)")
    def on_bare_error(self, match: re.Match[str], cursor: LogCursor) -> bool:
        if self._part != "FAILURES":
            return False
        self._session.bare_errors.append(parse_error_lines([f"E   {match[1]}"], cursor.number))
        return True

    @on(r"^E   +\S")
    def on_untitled_report(self, _: re.Match[str], cursor: LogCursor) -> bool:
        """Read a report whose title is missing, because the log starts in the middle of it."""
        if self._part or self._session.first_line or self._session.sections or cursor.indent:
            return False
        start = cursor.start
        cursor.take_bytes_until(_SECTION_END)
        log_match = _read_section(cursor.data[start : cursor.end], cursor, cursor.number)
        self._session.sections.append(("", log_match))
        return True

    @on(r"\[gw\d+\] node down: ")
    def on_lost_worker(self, _: re.Match[str], __: LogCursor) -> None:
        self._session.lost_worker = True

    @on(r"^!+ KeyboardInterrupt !+$")
    def on_interrupt(self, _: re.Match[str], cursor: LogCursor) -> None:
        self._session.aborted = True
        self.add_error(MatchRole.TOOL, cursor, "cancelled")

    @on(r"^INTERNALERROR> Traceback", r"^!+ _pytest\.outcomes\.Exit")
    def on_abort(self, _: re.Match[str], __: LogCursor) -> bool:
        self._session.aborted = True
        return False

    @on(r"^ImportError while loading conftest ")
    def on_broken_conftest(self, _: re.Match[str], cursor: LogCursor) -> None:
        lines = cursor.lines_after(400)
        start = next((n for n, line in enumerate(lines) if line.startswith("E  ")), 0)
        end = next((n for n in range(start, len(lines)) if lines[n][:1] != "E"), len(lines))
        failure = parse_error_lines([cursor.text, *cursor.take(end)], cursor.number)
        self.add(MatchRole.EXCEPTION, failure, cursor)

    def finish(self) -> None:
        self._close(all_failures_named=False)

    def _close(self, all_failures_named: bool) -> list[LogMatch]:
        """End the session, add its failed and flaky tests, and return the failed ones."""
        session, self._session, self._part = self._session, PytestSession(), ""
        failed = session.failures()
        self.matches += failed + session.flakes(all_failures_named)
        return failed

    def _account_for_printed_errors(self, session: PytestSession) -> None:
        """Mark what was printed during the session as covered by the session's own results."""
        if not session.first_line:
            return
        for log_match in reversed(self.matches):
            if log_match.first_line < session.first_line:
                break
            if log_match.role is not MatchRole.TEST and log_match.failure.kind != "lint":
                log_match.accounted_for = True

    def _mark_retried_tests(
        self, session: PytestSession, cursor: LogCursor, total: int, all_passed: bool
    ) -> None:
        """Mark the failures of earlier sessions that passed in this one, if it is a retry.

        It must be announced or use `--last-failed`: tox, say, repeats tests on another Python.
        """
        retries = [m.first_line for m in self.matches[-200:] if m.role is MatchRole.RETRY]
        for platform, summary_line, test_count, failed in self._failed_sessions[-3:]:
            announced = any(0 < number - summary_line <= RETRY_WITHIN for number in retries)
            if platform != session.platform or not (announced or session.only_last_failed):
                continue
            if installed_other_packages(self.matches, after=summary_line):
                continue
            reran_all = total == test_count or (session.only_last_failed and total >= len(failed))
            for log_match in failed[:200]:
                test = log_match.failure.test
                is_listed = test and _shows_pass(cursor.data, test, session.offset, cursor.end)
                if is_listed or (all_passed and reran_all):
                    log_match.mark_passed_on_retry()


def _read_section(text: bytes, cursor: LogCursor, first_number: int) -> LogMatch:
    """Parse one test's report: its traceback, and then its captured output."""
    captured = _CAPTURED.search(text)
    report = text[: captured.start()] if captured else text
    lines = decode_lines(report)
    if len(lines) > _REPORT_HEAD + _REPORT_TAIL:
        lines[_REPORT_HEAD:-_REPORT_TAIL] = [""] * (len(lines) - _REPORT_HEAD - _REPORT_TAIL)
    if lines and lines[0].startswith("[gw"):
        lines[0] = ""
    if any(lines):
        failure = parse_error_lines(lines, first_number, "test")
    else:
        failure = failure_at(cursor, "test")
    if crash := WORKER_CRASH.match(failure.line):
        failure = replace(failure, kind="crash", test=crash[1])
    output = text[len(report) :]
    if is_vague_hub_error(failure):
        failure = with_hub_response(failure, decode_lines(output), first_number + len(lines))
    log_match = match_at(MatchRole.TEST, failure, cursor)
    if output and blames_another_process(failure):
        skipped = output.find(b"\n", max(0, len(output) - _MAX_OUTPUT))
        first = first_number + len(lines) + output.count(b"\n", 0, max(0, skipped))
        log_match.output = (output[skipped:], first)
    return log_match


def _shows_pass(data: bytes, test: str, start: int, end: int) -> bool:
    name = test.encode()
    forms = (b"\n" + name + b" PASSED", b"PASSED " + name + b"\n", b"PASSED " + name + b" ")
    return any(data.find(form, start, end) >= 0 for form in forms)
