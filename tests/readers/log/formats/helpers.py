"""Helpers for the formats' tests: load sample output, classify it and summarise the result."""

from pathlib import Path

from tests.support import diagnose_log, github_log, step

SAMPLES = Path(__file__).parent / "samples"
_LINES_BEFORE_OUTPUT = len(step("./ci.sh"))


def sample(name):
    return (SAMPLES / f"{name}.txt").read_text(encoding="utf-8")


def read(output, exit_code=1):
    """Classify a job whose only step printed this, and check its failures' line numbers."""
    job = diagnose_log(github_log(step("./ci.sh", output, exit_code)))
    if "\x1b" in output:  # Cleaning removes the colours, so the lines cannot be compared.
        return job
    lines = output.strip("\n").split("\n")
    for each in job.failures:
        number = each.failure.line_number - _LINES_BEFORE_OUTPUT
        assert number > len(lines) or each.failure.line in lines[number - 1], each.failure
    return job


def summaries(job):
    """Return each failure's test, its verdict with the cause, and its headline."""
    return [
        (each.failure.test, f"{each.verdict.outcome}/{each.verdict.cause}", each.failure.line)
        for each in job.failures
    ]


def verdicts(job):
    return [(test, verdict) for test, verdict, _ in summaries(job)]


def functions(job):
    """Return the functions in the stack of the job's worst failure, outermost first."""
    return [frame.function for frame in job.worst.failure.frames]
