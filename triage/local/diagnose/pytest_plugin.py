"""A pytest plugin that runs the tests that a JSON file lists, and writes down their results.

It is copied to a temporary folder and loaded by the user's pytest, so it imports nothing of triage
and keeps to what old versions of Python and pytest have.
"""

from __future__ import annotations

import json
import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

_FOLDER = Path(__file__).parent
_REQUEST = json.loads((_FOLDER / "request.json").read_text(encoding="utf-8"))
# The value that each option gets, if the plugin that defines it is installed.
_OPTIONS: dict[str, object] = {
    # One process, and each test once, whatever happens to the others.
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "looponfail": False,
    "reruns": 0,
    "maxfail": 0,
    "usepdb": False,
    "continue_on_collection_errors": True,
    # No reports in the checkout.
    "xmlpath": None,
    "htmlpath": None,
    "report_log": None,
    "json_report": False,
    "allure_report_dir": None,
    "log_file": str(_FOLDER / "pytest.log"),
    "basetemp": str(_FOLDER / "tmp"),
}

# A test may start pytest itself, and that one must not load this plugin.
os.environ["PYTEST_PLUGINS"] = os.environ["PYTEST_PLUGINS"].rpartition(",")[0]


def _write(event: str, **fields: object) -> None:
    """Append to the file at once, since the next test may crash the process."""
    _EVENTS.write(json.dumps({"event": event, **fields}) + "\n")


# Opened now, because a test may replace `open` or the whole file system.
_EVENTS = (_FOLDER / "events.jsonl").open("a", encoding="utf-8", buffering=1)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    # pytest-cov starts in this hook, and would write its reports to the checkout.
    early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Iterator[None]:
    options = vars(config.option)
    _write(
        "options",
        given={name: str(value) for name, value in options.items() if name in _REQUEST["report"]},
        paths=options["file_or_dir"],
    )
    wanted = {**_OPTIONS, **_REQUEST["options"]}
    options.update({name: value for name, value in wanted.items() if name in options})
    if _REQUEST["files"]:
        config.args = _REQUEST["files"]
    yield


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        _write("collection-error", test=report.nodeid, error=_error_of(report))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> Iterator[None]:
    # This is later than any plugin's shuffling.
    if _REQUEST["tests"] is not None:
        by_id = {item.nodeid: item for item in session.items}
        session.items[:] = [by_id[test] for test in _REQUEST["tests"] if test in by_id]
    if session.config.option.collectonly:
        tests = {item.nodeid: _file_of(item) for item in session.items}
        _write("collected", tests=tests, packages=_packages())
    yield


def pytest_runtest_logstart(nodeid: str) -> None:
    _write("start", test=nodeid)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    # A test with a `flaky` mark is tried again, and its failed attempts are called "rerun".
    if report.outcome not in ("passed", "skipped"):
        _write("failed", test=report.nodeid, error=_error_of(report))
    elif report.skipped and hasattr(report, "wasxfail"):
        _write("failed", test=report.nodeid, error=_error_of(report), expected=True)
    elif report.skipped and not hasattr(report, "context"):  # Only a subtest has a context.
        _write("skipped", test=report.nodeid, error=_error_of(report))


def pytest_runtest_logfinish(nodeid: str) -> None:
    _write("finish", test=nodeid)


def _file_of(item: Any) -> str:
    return str(getattr(item, "path", None) or item.fspath)


def _error_of(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1])
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = (crash.message if crash else str(report.longrepr)).strip().splitlines() or [""]
    return str(lines[0] if crash else lines[-1])


def _packages() -> dict[str, str]:
    from importlib.metadata import distributions

    # Of two copies of a package, the first on the path is the one that is imported.
    found = {each.metadata["Name"]: each.version for each in reversed(list(distributions()))}
    packages = {name: version for name, version in found.items() if name and version}
    return {**packages, "Python": platform.python_version()}
