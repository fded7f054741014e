"""Compare the speed of `triage classify` with Drain3 and `grep -E` on a generated log.

    python -m benchmarks.classify_speed [--megabytes N] [--repeats N]

They do different jobs: grep lists lines that sound like errors, and Drain3 groups all lines into
templates. Drain3 is left out unless it is installed (`pip install drain3`).
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from random import Random

from benchmarks.measure import CLASSIFY, measure
from triage.analysis.parallel import usable_cores

FAILED_TEST = "tests/test_io.py::test_load"
_COPIES = 16
_GREP = ("grep", "-E", "-n", "[Ee]rror|FAILED|Traceback|out of memory|Killed|[Ff]atal|timed out")
# Drain3 gets the lines without their timestamps, which do not belong in a template.
_DRAIN = """
import sys
from drain3.drain import Drain
drain = Drain()
for line in open(sys.argv[1], encoding="utf-8"):
    drain.add_log_message(line[29:])
"""
_STEPS = {
    "pip install -e .": [
        "Collecting {word}>={n}.0",
        "  Downloading {word}-{n}.1-py3-none-any.whl ({n} kB)",
        "Requirement already satisfied: {word} in /opt/python/lib/site-packages (1.{n})",
    ],
    "cmake --build build": [
        "[{n}/9000] Building CXX object src/CMakeFiles/{word}.dir/{word}_{n}.cpp.o",
        "/src/{word}.cpp:{n}:9: \x1b[35mwarning:\x1b[0m unused variable '{word}'",
    ],
    "pytest -v": [
        "tests/test_{word}.py::test_{word}[{n}] \x1b[32mPASSED\x1b[0m [ 50%]",
        "tests/test_{word}.py::test_error_{word}[{n}] SKIPPED (needs a GPU) [ 50%]",
        "INFO {word}: step {n}, loss 0.{n}",
    ],
}
_WORDS = ("tensor", "graph", "cache", "export", "kernel", "stream", "shape", "reduce", "layout")
_ENDING = [
    "=================== FAILURES ===================",
    "___________________ test_load ___________________",
    "tests/test_io.py:7: in test_load",
    "    load(path)",
    "E   KeyError: 'weights'",
    "=========== short test summary info ===========",
    f"FAILED {FAILED_TEST} - KeyError: 'weights'",
    "========= 1 failed, 9000 passed in 60.00s =========",
    "##[error]Process completed with exit code 1.",
]


def write_log(path: Path, size: int) -> None:
    """Write the log of a job that installs, builds and tests, and in which one test fails."""
    random = Random(0)
    with path.open("w", encoding="utf-8") as log:

        def write_lines(*lines: str) -> int:
            stamp = f"2026-01-02T03:04:05.{random.randrange(10**7):07}Z "
            return log.write("".join(f"{stamp}{line}\n" for line in lines))

        for command, templates in _STEPS.items():
            written = write_lines(f"##[group]Run {command}", command, "shell: bash", "##[endgroup]")
            while written < size // len(_STEPS):
                template = random.choice(templates)
                written += write_lines(
                    template.format(word=random.choice(_WORDS), n=random.randrange(9000))
                )
        write_lines(*_ENDING)


def _print_row(
    name: str, command: Sequence[str | Path], size: int, repeats: int, output: Path
) -> None:
    runs = [measure(command, output) for _ in range(repeats)]
    if runs[0].status:
        sys.exit(f"{name} failed: {runs[0].stderr}")
    cpu, wall = min(run.cpu_seconds for run in runs), min(run.wall_seconds for run in runs)
    peak = max(run.peak_mb for run in runs)
    print(f"{name:32} {cpu:7.2f} {wall:7.2f} {size / 1e6 / wall:7.0f} {peak:8.0f}", flush=True)
    if tuple(command[: len(CLASSIFY)]) == CLASSIFY:
        jobs = json.loads(output.read_bytes())["jobs"]
        if {each["test"] for job in jobs for each in job["failures"]} != {FAILED_TEST}:
            sys.exit("triage did not find the failed test")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=3, help="the best of these is shown")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="triage-speed-") as scratch:
        log, small, output = (Path(scratch, name) for name in ("job.log", "small.log", "output"))
        write_log(log, arguments.megabytes * 10**6)
        write_log(small, 20_000)

        def row(name: str, command: Sequence[str], *files: Path) -> None:
            size = sum(file.stat().st_size for file in files)
            _print_row(name, [*command, *files], size, arguments.repeats, output)

        print(f"{arguments.megabytes} MB; usable cores: {usable_cores()}")
        print(f"{'':32} {'CPU s':>7} {'wall s':>7} {'MB/s':>7} {'peak MB':>8}")
        row("triage classify", CLASSIFY, log)
        if shutil.which("grep"):
            row("grep -E", _GREP, log)
        if find_spec("drain3"):
            row("Drain3", (sys.executable, "-c", _DRAIN), log)
        row(f"triage classify, {_COPIES} copies", CLASSIFY, *[log] * _COPIES)
        row("triage classify, 20 kB", CLASSIFY, small)


if __name__ == "__main__":
    main()
