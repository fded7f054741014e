"""The output of `triage quarantine`: flaky tests as JSON, or as arguments that skip them."""

import json
import re
from dataclasses import asdict

from triage.analysis.quarantine import Entry
from triage.render.as_json import SCHEMA
from triage.views.records import ProvenFlake

_PYTEST_NODE_ID = re.compile(r"[^\s:\[][^:\[]*\.\w+::.+")
# This excludes `*`, `?`, `:` and `-`, which mean something in a filter and cannot be escaped.
_GTEST_NAME = re.compile(r"[\w/]+\.[\w/]+", re.ASCII)


def quarantine_json(repo: str | None, flakes: list[ProvenFlake], entries: list[Entry]) -> str:
    """Return one object for each test. One that is in the quarantine file also has its fields."""
    tests = {each.test: asdict(each) | {"last_seen": each.last_seen.isoformat()} for each in flakes}
    for entry in entries:
        unproven = {"test": entry.test, "commits": 0, "last_seen": None, "clusters": [], "jobs": []}
        fields = entry.model_dump(mode="json", include={"reason", "owner", "until"})
        tests[entry.test] = tests.get(entry.test, unproven) | fields
    return json.dumps({"schema": SCHEMA, "repo": repo, "tests": [tests[n] for n in sorted(tests)]})


def pytest_arguments(tests: list[str], longer_names: dict[str, str]) -> tuple[list[str], list[str]]:
    """Return the lines of a file for `pytest @FILE`, and a warning for each test left out of it.

    pytest deselects every test whose id starts with the argument. So a test is left out if
    `longer_names` maps it to another test whose name starts with its own.
    """
    arguments, warnings = [], []
    for test in filter(_PYTEST_NODE_ID.fullmatch, tests):
        if other := longer_names.get(test):
            warnings.append(f"{test} is not listed: pytest would also deselect {other}")
        else:
            arguments.append(f"--deselect={test}")
    return arguments, warnings


def gtest_filter(tests: list[str]) -> str:
    """Return a value for --gtest_filter that runs every test but these."""
    names = ":".join(filter(_GTEST_NAME.fullmatch, tests))
    # An empty filter would run no test at all.
    return f"-{names}" if names else "*"
