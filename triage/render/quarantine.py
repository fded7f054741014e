"""Proven flakes, as data and as what a test runner takes to leave them out."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from triage.history.quarantine import ProvenFlake
from triage.render.as_json import SCHEMA

_NODE_ID = re.compile(r"[^\s:\[][^:\[]*\.\w+::.+")
# Without `*`, `?`, `:` and `-`, which mean something in a filter and cannot be escaped.
_GTEST_NAME = re.compile(r"[\w/]+\.[\w/]+", re.ASCII)


@dataclass(slots=True)
class Export:
    lines: list[str]
    left_out: dict[str, str] = field(default_factory=dict)
    """Tests of this runner that go on running, and why."""


def quarantine_json(repo: str, flaky: list[ProvenFlake]) -> Export:
    tests = [asdict(each) | {"last_seen": each.last_seen.isoformat()} for each in flaky]
    return Export([json.dumps({"schema": SCHEMA, "repo": repo, "tests": tests})])


def pytest_arguments(tests: list[str], longer_names: Mapping[str, str]) -> Export:
    """One argument a line, for `pytest @FILE`. pytest deselects every id that starts with one."""
    export = Export([])
    for test in filter(_NODE_ID.fullmatch, tests):
        if test in longer_names:
            export.left_out[test] = f"pytest would also deselect {longer_names[test]}"
        else:
            export.lines.append(f"--deselect={test}")
    return export


def gtest_filter(tests: list[str]) -> Export:
    """An empty filter would run no test at all."""
    names = ":".join(filter(_GTEST_NAME.fullmatch, tests))
    return Export([f"-{names}" if names else "*"])
