"""One pytest run: its report sections and status lines, joined into one failure per test."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace

from triage.core.failure import Failure, FailureKind
from triage.readers.log.matches import LogMatch, Role

_PHASE = re.compile(r"ERROR at (?:setup|teardown|call) of |ERROR collecting |\[doctest\] ")
_SUBTEST = re.compile(r"([^\s\[]+(?:\[.*?\])?) [(\[]")
_PARENT = re.compile(r"contains \d+ failed subtests?$")
_DIGITS = re.compile(r"\d+")


@dataclass(slots=True)
class Session:
    first: int = 0
    """The number of the line that announced it, or 0 where none did."""
    offset: int = 0
    platform: str = ""
    only_last_failed: bool = False
    aborted: bool = False
    lost_worker: bool = False
    sections: list[tuple[str, LogMatch]] = field(default_factory=list)
    rerun_sections: dict[str, LogMatch] = field(default_factory=dict)
    failed: dict[str, list[LogMatch]] = field(default_factory=dict)
    """By node id, from status lines. Subtests and teardowns fail a test more than once."""
    order: dict[bool, dict[str, None]] = field(default_factory=lambda: {False: {}, True: {}})
    """Node ids in the order of their reports: under True, those of errors outside the call."""
    rerun: dict[str, LogMatch] = field(default_factory=dict)
    passed_after_rerun: set[str] = field(default_factory=set)
    bare_errors: list[Failure] = field(default_factory=list)
    """From `--tb=line`, which names no test."""

    def add_status(self, node_id: str, finding: LogMatch, outside_call: bool) -> None:
        self.order[outside_call][node_id] = None
        told = self.failed.setdefault(node_id, [])
        if told and finding.failure.message and not told[0].failure.message:
            told.clear()
        if finding.failure.message or not told:
            told.append(finding)

    def count_statuses(self) -> int:
        return max(sum(map(len, self.failed.values())), sum(map(len, self.order.values())))

    def failures(self) -> list[LogMatch]:
        by_title: dict[bool, dict[str, deque[str]]] = {}
        for outside_call, node_ids in self.order.items():
            by_title[outside_call] = defaultdict(deque)
            for node_id in node_ids:
                by_title[outside_call][title_of(node_id)].append(node_id)
        for title, finding in self.sections:
            failure = finding.failure
            title = title or self._missing_title()
            titles = (
                by_title[title.startswith("ERROR ")] or by_title[not title.startswith("ERROR ")]
            )
            failure.test = failure.test or self._node_id(title, titles, failure) or None
        if len(self.bare_errors) == len(self.order[False]):
            for node_id, error in zip(self.order[False], self.bare_errors, strict=True):
                self.failed[node_id][0].failure = replace(error, test=node_id)
        reports = [finding for _, finding in self.sections]
        reported = {finding.failure.test for finding in reports}
        reports += (f for test, told in self.failed.items() if test not in reported for f in told)
        explained = {f.failure.test for f in reports if not _PARENT.search(f.failure.line)}
        found: dict[tuple[str | None, ...], LogMatch] = {}
        for finding in reports:
            failure = finding.failure
            if not (failure.test in explained and _PARENT.search(failure.line)):
                # Subtests that fail alike are one failure.
                alike = failure.error_type, _DIGITS.sub("", failure.message)[:40]
                found.setdefault((failure.test, *alike), finding)
        return list(found.values())

    def _node_id(self, title: str, by_title: dict[str, deque[str]], failure: Failure) -> str:
        title = _PHASE.sub("", title, count=1)
        if title not in by_title and (subtest := _SUBTEST.match(title)):
            title = subtest[1]
        path, bracket, parameters = title.partition("[")
        function = path.rpartition(".")[2]
        file = next((frame.file for frame in failure.frames if frame.function == function), None)
        by_stack = f"{file}::{path.replace('.', '::')}{bracket}{parameters}"
        if candidates := by_title.get(title):
            in_order = candidates.popleft() if len(candidates) > 1 else candidates[0]
            return by_stack if by_stack in self.failed else in_order
        return title if file is None or file.startswith("/") or ":" in file else by_stack

    def _missing_title(self) -> str:
        """Reports come in the order of the summary, so it is that of the last test without one."""
        titles = {title for title, _ in self.sections}
        return next((t for t in map(title_of, reversed(self.failed)) if t not in titles), "")

    def flakes(self, all_failures_named: bool) -> list[LogMatch]:
        """Tests that were run again and are known not to have failed in the end."""
        # A report with no status line may be that of any test with its title.
        in_doubt = {_PHASE.sub("", title, count=1) for title, _ in self.sections}
        if self.count_statuses() >= len(self.sections):
            in_doubt -= set(map(title_of, self.failed))
        flakes = []
        for test, status in self.rerun.items():
            finished = all_failures_named or test in self.passed_after_rerun
            if finished and test not in self.failed and title_of(test) not in in_doubt:
                finding = self.rerun_sections.get(title_of(test), status)
                kind: FailureKind = "crash" if self.lost_worker and finding is status else "test"
                failure = replace(finding.failure, test=test, kind=kind, passed_on_retry=True)
                flakes.append(LogMatch(Role.TEST, failure, finding.first, finding.last))
        return flakes


def title_of(node_id: str) -> str:
    """What pytest calls a test above its report."""
    path, bracket, parameters = node_id.partition("[")
    return (".".join(path.split("::")[1:]) or path) + bracket + parameters
