"""Classify huge inputs, and ones past each documented limit, under a cap on memory and time.

    python -m benchmarks.limits [WORD...]

WORDs select cases by name. The largest case needs 17 GB of temporary disk space. Linux only.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.limit_inputs import CASES, FAILED, LimitCase
from benchmarks.measure import CLASSIFY, Measurement, measure


def _outcome(run: Measurement, output: Path) -> str:
    if run.status < 0:
        return f"killed by signal {-run.status}"
    jobs = json.loads(output.read_bytes() or b"{}").get("jobs", [])
    failures = sum(len(job["failures"]) for job in jobs)
    parts = [f"{jobs[0]['verdict']} ({failures:,})"] if jobs else []
    parts += [warning for job in jobs for warning in job["warnings"]][:1]
    parts += run.stderr.splitlines()[:1]
    return "; ".join(parts).replace(f"{output.parent}/", "").replace("triage: ", "")


def _run_case(case: LimitCase, caps: dict[int, int]) -> None:
    with tempfile.TemporaryDirectory(prefix="triage-limits-") as scratch:
        path, log, output = (Path(scratch, name) for name in ("input", "job.log", "output"))
        case.write(path)
        log.write_bytes(FAILED)
        arguments = ("--rules", path, log) if case.is_rule_file else (path,)
        run = measure([*CLASSIFY, *arguments], output, caps)
        outcome = _outcome(run, output)
    is_expected = case.expected in outcome
    cost = f"{run.cpu_seconds:6.1f} {run.wall_seconds:6.1f} {run.peak_mb:7.0f}"
    print(f"{'ok' if is_expected else 'FAIL':4} {case.name:33} {cost}  {outcome}", flush=True)
    sys.exit(not is_expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--megabytes", type=int, default=1024, help="cap on address space")
    parser.add_argument("--seconds", type=int, default=60, help="cap on CPU time")
    arguments = parser.parse_args()
    caps = {resource.RLIMIT_AS: arguments.megabytes << 20, resource.RLIMIT_CPU: arguments.seconds}
    print(f"{'':38} {'CPU s':>6} {'wall s':>6} {'peak MB':>7}  verdict (failures); message")
    failed = False
    for case in CASES:
        if any(word in case.name for word in arguments.words or [""]):
            # A new process for each case, since a child's peak memory includes its parent's.
            process = multiprocessing.get_context("fork").Process(
                target=_run_case, args=(case, caps)
            )
            process.start()
            process.join()
            failed |= process.exitcode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
