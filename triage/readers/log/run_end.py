"""Tell from a test command's output whether its run came to its end, and with how many failures.

`triage gate` lets failures through on the strength of this, so whatever is unclear is a problem.
"""

import mmap
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from triage.readers.log.sessions import SessionReader

Output = bytes | mmap.mmap
"""Cleaned lines, each of which starts with its line break."""

_STOPPED = "the run stopped early, or not all tests could be loaded"
_FAILED_COUNT = re.compile(rb"(\d{1,9}) (?:subtests )?(?:failed|errors?|FAILED TESTS?)\b")
_UNITTEST_COUNT = re.compile(rb"(?:\(|, )(?:failures|errors|unexpected successes)=(\d{1,9})")
# Coverage tools use the status of failed tests, and some report before the runner's summary.
_COVERAGE = re.compile(
    rb"(?im)^(?:Jest: |(?:FAIL|ERROR|Coverage failure)[^\n]{0,200}"
    rb"(?:cover[^\n]{0,200}(?:not reached|not me+t|exceed)|fail.under))[^\n]*"
)
# Lines with ` | ` are the rows of a coverage table, which name files such as `errors.ts`.
_ERROR_LINE = re.compile(
    rb"(?im)^(?![^\n]* \| )[^\n]*?(?:errors?\b|\bfail(?:s|ed|ures?)?\b|\bfatal\b|\btraceback\b"
    rb"|\baborted\b|\bkilled\b|segmentation fault|\bpanic)[^\n]*"
)
_PYTEST_BANNER = re.compile(rb"\n(?:=+ ([^\n]*) =+|-+ (?:coverage|generated)[^\n]*-)(?=\n)")
# What is printed under these comes from tests, so it may hold any text.
_PYTEST_TEST_OUTPUT = re.compile(
    rb"test session starts|[A-Z]+$|warnings summary|short test summary|rerun test summary"
)
_PLUGIN_ERROR = re.compile(rb"(?im)^(?:FAIL|FAILED|FATAL|ERROR)[: ][^\n]*")
_PYTEST_CRASH = re.compile(rb"\] node down: |crashed while running|CRASHED with signal")
_PYTEST_ERROR_COUNT = re.compile(rb"(\d{1,9}) errors?\b")
_SKIPPED_AFTER_FAILURE = ("--no-cov-on-fail", "--max-warnings")


@dataclass(frozen=True, slots=True)
class RunEnd:
    runner: str
    failed: int
    """How many failures the runner's own summary counts."""
    problems: list[str]
    """Why these may not be all that went wrong."""
    may_have_teardown_error: bool = False
    """Whether pytest counts an error that its output does not show to be one in set-up."""


@dataclass(frozen=True, slots=True)
class _Run:
    output: Output
    command: Sequence[str]
    summaries: list[re.Match[bytes]]
    failed: int

    def has(self, pattern: bytes) -> bool:
        return re.search(pattern, self.output) is not None


def _check_pytest(run: _Run) -> Iterator[str]:
    if _PYTEST_CRASH.search(run.output):
        yield "a test process crashed"
    # This ends a plugin's reason for stopping, however many lines that has.
    if run.has(rb" !+" + re.escape(run.summaries[0][0])):
        yield _STOPPED
    for option in _SKIPPED_AFTER_FAILURE:
        if any(option in each for each in run.command):
            yield f"with {option}, a failed test keeps a threshold from being checked"
    banners = list(_PYTEST_BANNER.finditer(run.output))
    for banner, following in pairwise(banners):
        is_of_plugin = not _PYTEST_TEST_OUTPUT.match(banner[1] or b"")
        if is_of_plugin and (
            line := _PLUGIN_ERROR.search(run.output, banner.end(), following.end())
        ):
            yield _other_error(line)


def _check_unittest(run: _Run) -> Iterator[str]:
    if run.has(rb"\nERROR: (?:(?:setUp|tearDown)(?:Class|Module) |\S+ \(unittest\.loader\.)"):
        yield "a module or a class could not be loaded, set up or torn down"
    # The summary is the same with --failfast. So a later test must have run, or the command must
    # be unittest's own, without that option.
    went_on = run.has(rb"(?:\.\.\. ok|\n[.FEsxu]*\.)\n+={70}\n(?:FAIL|ERROR)")
    is_direct = "unittest" in run.command
    is_failfast = any(re.match(r"--f|-[vqbc]*f", each) for each in run.command)
    if not (went_on or (is_direct and not is_failfast)):
        yield "nothing shows that unittest went on after the failure, as it may have --failfast"


def _check_gtest(run: _Run) -> Iterator[str]:
    # --gtest_fail_fast reports the remaining tests as skipped.
    failed = re.search(rb"\n\[  FAILED  \] ", run.output)
    went_on = failed and run.output.find(b"\n[       OK ] ", failed.end()) >= 0
    if run.has(rb"\n\[  SKIPPED \] ") and run.failed == 1 and not went_on:
        yield "only skipped tests follow the failure, as with --gtest_fail_fast"
    # Any assertion that fails outside a test, as in a suite's or an environment's tear-down.
    mark = rb"\[(?:-{10}|={10}| +(?:RUN|OK|FAILED|SKIPPED) +)\]"
    outside = rb"\n(?!\[ RUN )%b[^\n]*(?:\n(?!%b)[^\n]*)*?: Failure\n" % (mark, mark)
    if run.has(rb"FAILED TEST SUITE") or (run.has(rb"\n\[ RUN ") and run.has(outside)):
        yield "an assertion failed outside the tests"
    elif not run.has(rb"\n\[ RUN "):
        yield "with --gtest_brief, an assertion outside the tests would go unseen"


def _check_cargo(run: _Run) -> Iterator[str]:
    targets = re.search(rb"\nerror: (\d{1,9}) targets? failed:", run.output)
    if not targets:
        yield "cargo stops after the first target that fails: use --no-fail-fast"
    elif int(targets[1]) != sum(b"FAILED" in each[0] for each in run.summaries):
        yield "a test process crashed"
    started = re.findall(rb"\nrunning (\d{1,9}) tests?\n", run.output)
    ended = (re.findall(rb"(\d{1,9}) (?:passed|failed|ignored)", s[0]) for s in run.summaries)
    if sum(map(int, started)) != sum(int(each) for counts in ended for each in counts):
        yield _STOPPED


@dataclass(frozen=True, slots=True)
class _Runner:
    name: str
    summary: bytes
    status: int = 1
    """Its exit status when tests fail."""
    check: Callable[[_Run], Iterator[str]] = lambda _: iter(())
    count: re.Pattern[bytes] = _FAILED_COUNT
    trailer: bytes = rb"(?!)"
    """The lines that it prints after its summary, and that read like errors."""
    has_many_summaries: bool = False
    report_end: bytes = rb"\A"
    """Ends a test's report that goes to another stream than the summary, so may be read later."""


_RUNNERS = (
    _Runner(
        "pytest",
        rb"\n(?:=+ )?\d+ [a-z ]+(?:, \d+ [a-z ]+)* in [\d.]+(?:s| seconds)"
        rb"(?: \([\d:]+\))?(?: =+)?$",
        check=_check_pytest,
    ),
    _Runner(
        "unittest",
        rb"\nRan \d+ tests? in [\d.]+s\n+(?:OK|FAILED)[^\n]*",
        check=_check_unittest,
        count=_UNITTEST_COUNT,
    ),
    _Runner("Jest", rb"\nTests: +\d[^\n]* total$", trailer=rb"Snapshots: |Ran all test suites"),
    _Runner("Vitest", rb"\n +Tests  \d[^\n]*\(\d+\)$", report_end=r"⎯\[\d+/\d+\]⎯".encode()),
    _Runner(
        "GoogleTest",
        rb"\n\[=+\] \d+ tests? from [^\n]* ran\.(?:[\s\S]*?\n *\d+ FAILED TESTS?$)?",
        check=_check_gtest,
    ),
    _Runner(
        "cargo test",
        rb"\ntest result: (?:ok|FAILED)\. [^\n]*",
        status=101,
        check=_check_cargo,
        trailer=rb"error: (?:(?:doc)?test failed, to rerun|\d+ targets? failed:)"
        rb"| +(?:`|Running |Doc-)",
        has_many_summaries=True,
    ),
)


def read_run_end(output: Output, command: Sequence[str], status: int) -> RunEnd:
    """Return what the output of a command that failed with `status` says about its tests."""
    found = [(each, list(re.finditer(each.summary, output, re.MULTILINE))) for each in _RUNNERS]
    found = [(runner, summaries) for runner, summaries in found if summaries]
    if not found:
        names = ", ".join(each.name for each in _RUNNERS)
        problem = f"no summary shows that the run came to its end (those of {names} are read)"
        return RunEnd("", 0, [problem])
    runner, summaries = found[0]
    if len(found) > 1 or (len(summaries) > 1 and not runner.has_many_summaries):
        return RunEnd("", 0, ["the output has several test runs: gate one at a time"])
    failed = sum(int(n) for summary in summaries for n in runner.count.findall(summary[0]))
    problems = [_STOPPED] if _stopped_early(output) else []
    problems += runner.check(_Run(output, command, summaries, failed))
    if status != runner.status and not problems:
        problems.append(f"{runner.name} exits with {runner.status} for failed tests, not {status}")
    ends = [summaries[-1], *re.finditer(runner.report_end, output)]
    later = _ERROR_LINE.finditer(output, max(each.end() for each in ends))
    others = (line for line in later if not re.match(runner.trailer, line[0]))
    line = _COVERAGE.search(output) or next(others, None)
    if line and not problems:
        problems.append(_other_error(line))
    in_teardown = runner.name == "pytest" and _errors_after_set_up(output, summaries[0][0]) > 0
    return RunEnd(runner.name, failed, list(dict.fromkeys(problems)), in_teardown)


def _errors_after_set_up(output: Output, summary: bytes) -> int:
    errors = sum(map(int, _PYTEST_ERROR_COUNT.findall(summary)))
    return errors - len(re.findall(rb"\n_+ ERROR at setup of ", output))


def _stopped_early(output: Output) -> bool:
    sessions, start = SessionReader(), 0
    while start < len(output):
        end = output.find(b"\n", start + (1 << 20))
        end = len(output) if end < 0 else end
        sessions.feed(output[start:end])
        start = end
    return sessions.stopped_early


def _other_error(line: re.Match[bytes]) -> str:
    return f"there is another error: {line[0].decode(errors='replace').strip()}"
