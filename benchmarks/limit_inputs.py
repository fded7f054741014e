"""The cases of benchmarks/limits.py: inputs that are huge, deep, or past a documented limit."""

import gzip
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

from triage.inputs.limits import GB, MB

InputWriter = Callable[[Path], None]
STAMP = b"2026-01-02T03:04:05.1234567Z "
EXIT = b"\n##[error]Process completed with exit code 1.\n"
FAILED = b"\nFAILED tests/test_io.py::test_load - KeyError: 'weights'" + EXIT
TRACEBACK = b'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    f()\n'
FAILED_CASE = b'<testcase name="t%d"><failure message="KeyError: 1"/></testcase>\n'
SUITE, SUITE_END = b"<testsuite>", b"</testsuite>"
CSV = b"dev,name,batch_size,accuracy\n"
REPORT = b"### Summary\nONNX Runtime raises `no` when executing test `a.T.test_b`\n### Inputs\n"


@dataclass(frozen=True, slots=True)
class LimitCase:
    name: str
    expected: str
    """Text that must occur in the verdict, the first warning or the error message."""
    write: InputWriter
    is_rule_file: bool = False


def text(*parts: bytes | Iterable[bytes]) -> InputWriter:
    def write(path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(chain(*([p] if isinstance(p, bytes) else p for p in parts)))

    return write


def filled(piece: bytes, size: int) -> Iterator[bytes]:
    yield from repeat(piece * (MB // len(piece) + 1), size // MB)


def numbered(template: bytes, count: int) -> Iterator[bytes]:
    """Yield copies in which `%d` is a number, and `%w` a word that makes fingerprints differ."""
    letters = bytes.maketrans(b"0123456789", b"ghkmnpqrst")
    for number in (b"%d" % n for n in range(count)):
        yield template.replace(b"%d", number).replace(b"%w", number.translate(letters))


def sparse(path: Path) -> None:
    with path.open("wb") as file:
        file.write(STAMP + b"building\n" * 10_000)
        file.truncate(4 * GB + 1)


def gzipped(pieces: Iterable[bytes], layers: int = 1) -> InputWriter:
    def write(path: Path) -> None:
        with gzip.open(path, "wb", 6) as file:
            file.writelines(pieces)
        for _ in range(layers - 1):
            path.write_bytes(gzip.compress(path.read_bytes()))

    return write


def zipped(pieces: Callable[[], Iterable[bytes]], members: int = 1) -> InputWriter:
    def write(path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for number in range(members):
                with archive.open(f"{number}.log", "w") as member:
                    member.writelines(pieces())

    return write


def past_storage_limit(path: Path) -> None:
    """Write a job of five gzipped steps of 3.5 GB, each within the limit on compression ratio."""
    megabyte = b"".join(line * 7000 for line in numbered(b"step %w of the build\n", 20))[:MB]
    member = gzip.compress(b"".join(numbered(b"%d\n", 1000)) + megabyte)
    (path / "job").mkdir(parents=True)
    for number in range(1, 6):
        text(repeat(member, 3500))(path / "job" / f"{number}_step.txt")


def _pytest_run(count: int) -> InputWriter:
    block = b"___ test_%d ___\ntests/test_a.py:7: in test_%d\n    run()\nE   KeyError: '%w'\n"
    return text(
        b"=== test session starts ===\n=== FAILURES ===\n",
        numbered(block, count),
        b"=== short test summary info ===\n",
        numbered(b"FAILED tests/test_a.py::test_%d - KeyError: '%w'\n", count),
        b"=== %d failed in 9.00s ===" % count + EXIT,
    )


def _rules(name: str, expected: str, *parts: bytes | Iterable[bytes]) -> LimitCase:
    return LimitCase(f"rules: {name}", expected, text(*parts), is_rule_file=True)


_PASS = STAMP + b"tests/test_ops.py::test_op[1] PASSED [ 50%]\n"
_MANY = 100_000
_STEP = b"##[group]Run make\nshell: bash\n##[endgroup]\nerror: no %w" + EXIT
_ALIASES = (b"a%d: &a%d {<<: [*a%d, *a%d]}\n" % (n + 1, n + 1, n, n) for n in range(60))
_RULE = b"- {id: %w, cause: oom, patterns: 'no %w left'}\n"
# fmt: off
CASES = [
    LimitCase("log: 1 GB", "real (1)", text(filled(_PASS, GB), FAILED)),
    LimitCase("log: one line of 100 MB", "real (1)", text(filled(b"error: 1 ", 100 * MB), FAILED)),
    LimitCase("log: one word of 100 MB", "real (1)", text(filled(b"a", 100 * MB), FAILED)),
    LimitCase("log: 100 MB of progress bar", "real (1)",
              text(b"\n", filled(b"5%|#\r", 100 * MB), FAILED)),
    LimitCase("log: 100 MB of blank lines", "real (1)", text(filled(b"\n", 100 * MB), FAILED)),
    LimitCase("log: 100 lines of 1 MB", "real", text(
        (b"a.cc:1:2: error: " + line + b"\n" for line in filled(b"a b ", 100 * MB)), EXIT)),
    LimitCase("log: 100,000 failed tests", "real (100,000)", _pytest_run(_MANY)),
    LimitCase("log: 100,000 failed Go tests", "real (100,000)",
              text(numbered(b"--- FAIL: Test%d (0.00s)\n    a_test.go:9: no %w\n", _MANY), EXIT)),
    LimitCase("log: 100,000 failed gtests", "real (100,000)", text(numbered(
        b"[ RUN      ] A.b%d\na.cc:9: Failure\nno %w\n[  FAILED  ] A.b%d (0 ms)\n", _MANY), EXIT)),
    LimitCase("log: 100,000 tracebacks", "real",
              text(numbered(TRACEBACK + b"KeyError: '%w'\n", _MANY), EXIT)),
    LimitCase("log: 100,000 compiler errors", "real (21)",
              text(numbered(b"%w.cc:1:2: error: unknown type\n", _MANY), EXIT)),
    LimitCase("log: 5,000 failed steps", "real", text(numbered(_STEP, 5000))),
    LimitCase("log: 100,000 failed steps", "too many failed steps", text(numbered(_STEP, _MANY))),
    LimitCase("log: past 4 GB", "limit for one file is 4 GB", sparse),
    LimitCase("gh view: 5,001 jobs", "too many jobs",
              text(numbered(b"job %d\tstep\t" + STAMP + b"ok\n", 5001))),
    LimitCase("gzip: bomb", "gzip bomb", gzipped(filled(b"a", 200 * MB))),
    LimitCase("gzip: 5 layers", "nested too deeply", gzipped([FAILED], layers=5)),
    LimitCase("gzip: layers that multiply", "archive bomb",
              gzipped(filled(_PASS, 600 * MB), layers=2)),
    LimitCase("gzip: past 16 GB in all", "16 GB in all", past_storage_limit),
    LimitCase("zip: bomb", "zip bomb", zipped(lambda: filled(b"a", 200 * MB))),
    LimitCase("zip: 5,000 logs", "real (5,000)", zipped(lambda: [FAILED], 5000)),
    LimitCase("zip: 50,001 members", "too many files", zipped(lambda: [FAILED], 50_001)),
    LimitCase("xml: 20,000 suites deep", "real (1)",
              text(SUITE * 20_000, FAILED_CASE % 1, SUITE_END * 20_000)),
    LimitCase("xml: a million suites deep", "limit of 25,000", text(repeat(SUITE, 1_000_000))),
    LimitCase("xml: a million other tags deep", "real (1)",
              text(SUITE, repeat(b"<a>", 1_000_000), FAILED_CASE % 1, SUITE_END)),
    LimitCase("xml: entities", "declares entities", text(b'<!DOCTYPE a [<!ENTITY b "c">]>', SUITE)),
    LimitCase("xml: one message of 100 MB", "real (1)", text(
        SUITE, b'<testcase name="t"><failure>', filled(b"no ", 100 * MB),
        b"</failure></testcase>", SUITE_END)),
    LimitCase("xml: 100,000 failures", "real (100,000)",
              text(SUITE, numbered(FAILED_CASE, _MANY), SUITE_END)),
    LimitCase("xml: 100,001 failures", "100,000 failed",
              text(SUITE, numbered(FAILED_CASE, _MANY + 1), SUITE_END)),
    LimitCase("xml: 500,001 cases", "500,000 test cases",
              text(SUITE, numbered(b'<testcase name="t%d"/>', 500_001), SUITE_END)),
    LimitCase("xml: 3,000,001 tags", "3,000,000 tags", text(SUITE, repeat(b"<!---->", 3_000_000))),
    LimitCase("xml: past 1 GB", "1024 MB", text(SUITE, filled(b"text\n", GB + MB))),
    LimitCase("report: 100 MB", "real (1)", text(REPORT, filled(b"0.25, 0.5,\n", 100 * MB))),
    LimitCase("table: 100,000 failures", "real (100,000)",
              text(CSV, numbered(b"xpu,%w,4,fail_to_run\n", _MANY))),
    LimitCase("table: 200,001 lines", "200,000 lines",
              text(CSV, numbered(b"xpu,%w,4,pass\n", 200_000))),
    LimitCase("table: one line of 100 MB", "65,536 characters", text(CSV, filled(b"a,", 100 * MB))),
    LimitCase("table: 5,000 columns", "2,000 characters", text(b"dev,name" + b",accuracy" * 5000)),
    _rules("5,000 patterns", "real (1)", numbered(_RULE, 5000)),
    _rules("5,001 patterns", "more than 5000 patterns", numbered(_RULE, 5001)),
    _rules("past 1 MB", "larger than 1 MB", filled(b"# note\n", 100 * MB)),
    _rules("100,000 deep", "nest", b"[" * _MANY),
    _rules("alias bomb", "aliases expand", b"a0: &a0 {a: b}\n", _ALIASES),
    _rules("huge automaton", "too large to compile",
           numbered(b"- {id: %w, cause: oom, patterns: '%w(a.{999}|b.{999})'}\n", 5000)),
]
# fmt: on
