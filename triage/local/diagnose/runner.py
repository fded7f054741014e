"""Starts the user's pytest, within a time budget, and keeps its caches out of the checkout.

Tests are named to the plugin in a file. Only ids that pytest itself has collected ever become
arguments, and no shell is used.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from triage.core.failure import InputError
from triage.core.reproduce import PYTEST_SEEDS, with_pytest_seeds
from triage.core.safe_text import safe_line

Seeds = Mapping[str, str]
"""Values by the keys of `PYTEST_SEEDS`, which are also the plugins' names for their options."""

_PLUGIN = "triage_diagnose_plugin"
_REPORTED_OPTIONS = [*PYTEST_SEEDS, "random_order_enabled", "numprocesses", "reruns", "cov_source"]
_UNSHUFFLED = {"randomly_reorganize": False, "random_order_bucket": "none"}
# How long an interrupted pytest gets to tear down its fixtures.
_SECONDS_TO_STOP = 5
_OUTPUT_TAIL_BYTES = 20_000


class OutOfTimeError(Exception):
    """The time budget is used up."""


@dataclass(slots=True)
class PytestRun:
    """What the plugin wrote down in one run."""

    options: dict[str, str] = field(default_factory=dict)
    """Those of `_REPORTED_OPTIONS` that exist here, as the user's command and settings set them."""
    paths: list[str] = field(default_factory=list)
    """The arguments that pytest took for files, folders or tests."""
    files: dict[str, str] = field(default_factory=dict)
    """After `collect`, the file of each test, in the order in which they would run."""
    packages: dict[str, str] = field(default_factory=dict)
    collection_errors: dict[str, str] = field(default_factory=dict)
    started: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """The first error of each test that failed, crashed or failed as expected."""
    skipped: dict[str, str] = field(default_factory=dict)
    has_expected_failure: bool = False
    crashed: str | None = None
    """The test in which the process ended."""
    last_words: str = ""
    """The error that pytest printed, for when it ran no test."""


class PytestRunner:
    def __init__(self, command: Sequence[str], seconds: float) -> None:
        self.command = list(command)
        self.runs = 0
        self._deadline = time.monotonic() + seconds
        self._first = PytestRun()

    @contextmanager
    def half_of_the_time(self) -> Iterator[None]:
        """Give the runs in this block only half of the time that is left."""
        deadline = self._deadline
        self._deadline = (time.monotonic() + deadline) / 2
        try:
            yield
        finally:
            self._deadline = deadline

    def collect(self, seeds: Seeds) -> PytestRun:
        """List the tests that the command selects, shuffled only by seeds that are given."""
        options: dict[str, object] = {"collectonly": True}
        if "randomly_seed" not in seeds:
            options["randomly_reorganize"] = False
        if "random_order_seed" not in seeds:
            options["random_order_bucket"] = "none"
        run = self._start(self.command, seeds, options)
        if not run.packages:
            command = shlex.join(self.command)
            raise InputError(f"cannot list the tests with `{command}`: {run.last_words}")
        self._first = run
        return run

    def run(self, tests: Sequence[str], seeds: Seeds) -> PytestRun:
        """Run collected tests in this order. Only their files are imported."""
        files = list(dict.fromkeys(self._first.files[test] for test in tests))
        return self._start(self.command, seeds, _UNSHUFFLED, tests, files)

    def run_as_shown(self, tests: Sequence[str], seeds: Seeds) -> PytestRun:
        """Run the command that `command_line` returns, leaving the order of tests to pytest."""
        return self._start(self._arguments(tests), _without_order(seeds), {})

    def command_line(self, tests: Sequence[str], seeds: Seeds) -> str:
        """Return a line for a POSIX shell that runs these tests in this order."""
        return with_pytest_seeds(shlex.join(self._arguments(tests)), _without_order(seeds))

    def _arguments(self, tests: Sequence[str]) -> list[str]:
        given, words = self._first.options, list(self.command)
        for path in reversed(self._first.paths):
            # The same word may come earlier as an option's value, as in `--cov app app`.
            if path in words[1:]:
                del words[len(words) - 1 - words[::-1].index(path)]
        if words[-1] == "--":
            words.pop()
        words += map(self._as_argument, tests)
        if len(tests) > 1:
            if given.get("numprocesses", "None") not in ("None", "0"):
                words.append("-n0")
            if "randomly_seed" in given:
                words.append("--randomly-dont-reorganize")
            defaults = (
                given.get(f"random_order_{name}", "default:") for name in ("seed", "bucket")
            )
            is_set = any(not value.startswith("default:") for value in defaults)
            if is_set or given.get("random_order_enabled") == "True":
                words.append("--random-order-bucket=none")
        if given.get("reruns", "None") not in ("None", "0"):
            words.append("--reruns=0")
        if given.get("cov_source", "[]") != "[]":
            # Otherwise a coverage threshold would fail the command even after the fix.
            words.append("--no-cov")
        return words

    def _as_argument(self, test: str) -> str:
        """Return the id with its path relative to this folder, which need not be pytest's root."""
        path = os.path.relpath(self._first.files[test])
        _, separator, name = test.partition("::")
        return f"{'./' if path.startswith(('-', '@')) else ''}{path}{separator}{name}"

    def _start(
        self,
        arguments: list[str],
        seeds: Seeds,
        options: Mapping[str, object],
        tests: Sequence[str] | None = None,
        files: Sequence[str] = (),
    ) -> PytestRun:
        if time.monotonic() >= self._deadline:
            raise OutOfTimeError
        self.runs += 1
        seed_options = {k: int(v) if k == "randomly_seed" else v for k, v in seeds.items()}
        request = {"tests": tests, "files": files, "options": {**seed_options, **options}}
        with TemporaryDirectory(prefix="triage-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            shutil.copy(Path(__file__).with_name("pytest_plugin.py"), folder / f"{_PLUGIN}.py")
            (folder / "request.json").write_text(
                json.dumps(request | {"report": _REPORTED_OPTIONS})
            )
            (events := folder / "events.jsonl").touch()
            with (folder / "output").open("w+b") as output:
                status = self._wait_for(arguments, _environment(folder, seeds), output.fileno())
                output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES))
                printed = output.read().decode(errors="replace")
            run = _read_events(events, status)
        run.last_words = _last_words(printed) or f"it ended with status {status}"
        return run

    def _wait_for(self, arguments: list[str], environment: dict[str, str], output: int) -> int:
        try:
            # In a session of its own, it can be stopped together with what its tests have started.
            process = subprocess.Popen(
                arguments,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(
                f"cannot start {arguments[0]}: {error.strerror}. Activate the project's "
                "environment, or give the command after --, as in `-- .venv/bin/pytest`"
            ) from None
        try:
            return process.wait(self._deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise OutOfTimeError from None
        finally:
            if process.poll() is None:
                _stop(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Interrupt a process and its children, and then kill what is left of them."""
    if os.name == "nt":
        process.kill()
        return
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(_SECONDS_TO_STOP)
    finally:
        # macOS answers with PermissionError if only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _without_order(seeds: Seeds) -> Seeds:
    return {name: value for name, value in seeds.items() if not name.startswith("random_order")}


def _environment(folder: Path, seeds: Seeds) -> dict[str, str]:
    def extended(name: str, separator: str, value: str) -> dict[str, str]:
        return {name: separator.join(filter(None, [os.environ.get(name), value]))}

    return {
        **os.environ,
        **extended("PYTHONPATH", os.pathsep, str(folder)),
        **extended("PYTEST_PLUGINS", ",", _PLUGIN),
        **extended("PYTEST_ADDOPTS", " ", shlex.join(["-o", f"cache_dir={folder / 'cache'}"])),
        "PYTHONHASHSEED": seeds["hash_seed"],
        "PYTHONDONTWRITEBYTECODE": "1",
        "COVERAGE_FILE": str(folder / "coverage"),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(folder / "hypothesis"),
    }


def _read_events(path: Path, status: int) -> PytestRun:
    run = PytestRun()
    # What follows the last line break was cut off by a crash.
    for line in path.read_text(encoding="utf-8").split("\n")[:-1]:
        event: dict[str, Any] = json.loads(line)
        test, error = event.get("test", ""), event.get("error", "")
        match event["event"]:
            case "options":
                run.options, run.paths = event["given"], event["paths"]
            case "collected":
                run.files, run.packages = event["tests"], event["packages"]
            case "collection-error":
                run.collection_errors[test] = error
            case "start":
                run.started.append(test)
                run.crashed = test
            case "finish":
                run.crashed = None
            case "skipped":
                run.skipped[test] = error
            case "failed":
                run.failed.setdefault(test, error)
                run.has_expected_failure |= "expected" in event
    if run.crashed:
        how = f"signal {-status}" if status < 0 else f"status {status}"
        run.failed.setdefault(run.crashed, f"pytest ended in this test with {how}")
    return run


def _last_words(printed: str) -> str:
    lines = [line.strip() for line in printed.splitlines() if line.strip()]
    errors = [line for line in lines if "error:" in line.lower()]
    return safe_line((errors or lines or [""])[-1])
