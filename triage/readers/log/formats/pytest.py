"""pytest: every traceback style, xdist, subtests, reruns and collection errors."""

from __future__ import annotations

import re

from triage.core.failure import Failure
from triage.core.patterns import Pattern
from triage.readers.error_text import describe_lines
from triage.readers.log.cursor import Cursor, decode_lines
from triage.readers.log.formats.hub import add_hub_answer
from triage.readers.log.formats.pytest_session import Session
from triage.readers.log.matches import Format, LogMatch, Role, failure_at, on
from triage.readers.log.retries import RETRY_WITHIN, installed_anew
from triage.readers.wording import asks_for_a_cause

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
_WORKER_CRASH = Pattern(r"^worker '\w+' crashed while running '(.+)'")
_COUNT = re.compile(r"(\d{1,9}) (subtests )?([a-z]+)")
_MAX_OUTPUT = 1 << 20
_REPORT_HEAD, _REPORT_TAIL = 3000, 2000


class Pytest(Format):
    reports_tests = True

    def __init__(self, findings: list[LogMatch]) -> None:
        super().__init__(findings)
        self._session = Session()
        self._part = ""
        self._earlier: list[tuple[Session, int, int, list[Failure]]] = []
        """Runs that failed: each with its last line, its number of tests and its failures."""

    @on(rf"^=+ {_COUNTS}.* =+$", rf"^{_COUNTS}(?: \([\d:]+\))?$")
    def on_counts(self, match: re.Match[str], at: Cursor) -> bool:
        counts = {name.rstrip("s"): int(n) for n, sub, name in _COUNT.findall(match[1]) if not sub}
        if not counts.keys() & {"passed", "failed", "error", "skipped", "deselected", "xfailed"}:
            return False
        session = self._session
        failed = counts.get("failed", 0) + counts.get("error", 0)
        named = max(len(session.sections), session.count_statuses())
        failures = self._close(all_failures_named=named >= failed)
        # Those that were named must not excuse the rest. A fragment may have lost some names.
        if failed > named and (session.first or not named):
            failures.append(self.add(Role.TEST, failure_at(at, "test"), at).failure)
        elif counts.get("rerun") and not (failed or session.rerun):
            self.add(Role.TEST, failure_at(at, "test"), at).failure.passed_on_retry = True
        if not session.aborted:
            self._settle(session)
            total = failed + counts.get("passed", 0)
            self._credit_retries(session, at, total, all_passed=not failed)
            if failures:
                self._earlier.append((session, at.number, total, failures))
            self.mark_tests(bool(failures), at).environment = session.platform
        return True

    @on(r"^=+ (test session starts|[A-Z]+|[a-z ]*summary[a-z ()]*|slowest .*|tests coverage) =+$")
    def on_banner(self, match: re.Match[str], at: Cursor) -> None:
        if match[1] == "test session starts":
            self._close(all_failures_named=False)
            header = at.ahead(12)
            self._session = Session(
                first=at.number,
                offset=at.start,
                platform=next((line for line in header if line.startswith("platform ")), ""),
                only_last_failed=any(line.startswith("run-last-failure: rerun") for line in header),
            )
        self._part = match[1]

    @on(r"^_+ ([^_ ].*?|_[^ ].*?) _+$")
    def on_section(self, match: re.Match[str], at: Cursor) -> bool:
        title = match[1]
        in_report = self._part in ("FAILURES", "ERRORS", "RERUNS", "PASSES", "XFAILURES", "XPASSES")
        # A fragment may begin after the banner.
        if not in_report and (self._part or not re.search(r"(?i)test", title)):
            return False
        text = at.take_bytes_until(_SECTION_END)
        if "PASSES" in self._part or self._part == "XFAILURES":
            return True
        finding = _read_section(text, at, at.number + 1)
        if self._part == "RERUNS":
            self._session.rerun_sections.setdefault(title, finding)
        else:
            self._session.sections.append((title, finding))
        return True

    @on(
        rf"^(?:FAILED|ERROR) (?:\[[\d.]+s\] )?({_ANY_NODE})(?: - (.*))?$",
        rf"^SUBFAILED[(\[ ].*? ({_NODE})(?: - (.*))?$",
        rf"^[(\[].*[)\]] SUBFAIL ({_NODE})(?: - (.*))?$",
        rf"^\[gw\d+\] .*(?:FAILED|ERROR|SUBFAIL\S*) ({_NODE})()$",
        rf"^({_NODE}) (?:<- \S+ )?(?:FAILED|ERROR|SUBFAILED)\b()",
    )
    def on_failed(self, match: re.Match[str], at: Cursor) -> None:
        test, message = match[1], match[2]
        failure = describe_lines([message]) if message else Failure("")
        failure.line, failure.line_number, failure.excerpt = at.text, at.number, at.text
        failure.test = test
        failure.kind = "crash" if _WORKER_CRASH.match(message or "") else "test"
        outside_call = "ERROR" in at.text.partition(" - ")[0].replace(test, "")
        finding = LogMatch(Role.TEST, failure, at.number, at.number)
        self._session.add_status(test, finding, outside_call)

    @on(
        rf"^(?:\[gw\d+\] .*)?RERUN ({_NODE})",
        rf"^({_NODE}) (?:<- \S+ )?(?:\(')?RERUN\b",
    )
    def on_rerun(self, match: re.Match[str], at: Cursor) -> None:
        test = match[1]
        failure = Failure(at.text, "test", excerpt=at.text, line_number=at.number)
        self._session.rerun.setdefault(test, LogMatch(Role.TEST, failure, at.number, at.number))
        if _shows_pass(at.data, test, at.end, at.end + (16 << 10)):
            self._session.passed_after_rerun.add(test)

    @on(r"^(?:[A-Za-z]:)?\S+\.py:\d+: ((?:[\w.]+(?:Error|Exception)\b|Failed: |assert ).*)")
    def on_bare_error(self, match: re.Match[str], at: Cursor) -> bool:
        if self._part != "FAILURES":
            return False
        failure = describe_lines([f"E   {match[1]}"], at.number)
        failure.kind = "test"
        self._session.bare_errors.append(failure)
        return True

    @on(r"^E   +\S")
    def on_untitled_report(self, _: re.Match[str], at: Cursor) -> bool:
        """A fragment may begin in the middle of a report."""
        if self._part or self._session.first or self._session.sections or at.indent:
            return False
        start = at.start
        at.take_bytes_until(_SECTION_END)
        finding = _read_section(at.data[start : at.end], at, at.number)
        self._session.sections.append(("", finding))
        return True

    @on(r"\[gw\d+\] node down: ")
    def on_lost_worker(self, _: re.Match[str], __: Cursor) -> None:
        self._session.lost_worker = True

    @on(r"^!+ KeyboardInterrupt !+$")
    def on_interrupt(self, _: re.Match[str], at: Cursor) -> None:
        self._session.aborted = True
        self.add(Role.TOOL, failure_at(at, "cancelled"), at)

    @on(r"^INTERNALERROR> Traceback", r"^!+ _pytest\.outcomes\.Exit")
    def on_abort(self, _: re.Match[str], __: Cursor) -> bool:
        self._session.aborted = True
        return False

    @on(r"^ImportError while loading conftest ")
    def on_broken_conftest(self, _: re.Match[str], at: Cursor) -> None:
        lines = at.ahead(400)
        start = next((n for n, line in enumerate(lines) if line.startswith("E  ")), 0)
        end = next((n for n in range(start, len(lines)) if lines[n][:1] != "E"), len(lines))
        self.add(Role.EXCEPTION, describe_lines([at.text, *at.take(end)], at.number), at)

    def finish(self) -> None:
        self._close(all_failures_named=False)

    def _close(self, all_failures_named: bool) -> list[Failure]:
        session, self._session, self._part = self._session, Session(), ""
        failed = session.failures()
        self.findings += failed + session.flakes(all_failures_named)
        return [finding.failure for finding in failed]

    def _settle(self, session: Session) -> None:
        """The run's own results account for whatever its tests printed."""
        for finding in reversed(self.findings) if session.first else ():
            if finding.first < session.first:
                break
            if finding.role is not Role.TEST and finding.failure.kind != "lint":
                finding.settled = True

    def _credit_retries(self, session: Session, at: Cursor, total: int, all_passed: bool) -> None:
        """A pass in a later run is a retry only if announced: tox, say, changes the Python."""
        retries = [f.first for f in self.findings[-200:] if f.role is Role.RETRY]
        for earlier, last, earlier_total, failures in self._earlier[-3:]:
            announced = any(last < number <= last + RETRY_WITHIN for number in retries)
            if earlier.platform != session.platform or not (announced or session.only_last_failed):
                continue
            if installed_anew(self.findings, after=last):
                continue
            whole_run_passed = all_passed and (
                total == earlier_total or (session.only_last_failed and total >= len(failures))
            )
            for failure in failures[:200]:
                shown = failure.test and _shows_pass(at.data, failure.test, session.offset, at.end)
                failure.passed_on_retry |= bool(whole_run_passed or shown)


def _read_section(text: bytes, at: Cursor, first_number: int) -> LogMatch:
    captured = _CAPTURED.search(text)
    report = text[: captured.start()] if captured else text
    lines = decode_lines(report)
    if len(lines) > _REPORT_HEAD + _REPORT_TAIL:
        lines[_REPORT_HEAD:-_REPORT_TAIL] = [""] * (len(lines) - _REPORT_HEAD - _REPORT_TAIL)
    if lines and lines[0].startswith("[gw"):
        lines[0] = ""
    failure = describe_lines(lines, first_number) if any(lines) else failure_at(at, "test")
    if failure.kind != "crash":
        failure.kind = "test"
    if crash := _WORKER_CRASH.match(failure.line):
        failure.kind, failure.test = "crash", crash[1]
    finding = LogMatch(Role.TEST, failure, at.number, at.last_number)
    output = text[len(report) :]
    add_hub_answer(failure, lambda: (decode_lines(output), first_number + len(lines)))
    if asks_for_a_cause(failure.line):
        skipped = output.find(b"\n", max(0, len(output) - _MAX_OUTPUT))
        first = first_number + len(lines) + output.count(b"\n", 0, max(0, skipped))
        finding.output = (output[skipped:], first)
    return finding


def _shows_pass(data: bytes, test: str, start: int, end: int) -> bool:
    name = test.encode()
    forms = (b"\n" + name + b" PASSED", b"PASSED " + name + b"\n", b"PASSED " + name + b" ")
    return any(data.find(form, start, end) >= 0 for form in forms)
