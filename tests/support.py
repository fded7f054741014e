"""Builders that the tests share."""

import json
from functools import cache
from textwrap import dedent

from click.testing import CliRunner

from classifiers.rulebook import RuleBook
from triage.analysis.diagnose import diagnose
from triage.analysis.merge import read_job
from triage.cli import app
from triage.core.document import Document, JobFiles

STAMP = "2026-01-02T03:04:05.1234567Z "
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


@cache
def rules():
    return RuleBook()


def document(content, name="job.log"):
    data = content.encode() if isinstance(content, str) else content
    return Document(name, lambda: iter([data]))


def diagnose_log(log, conclusion=None, artifacts=()):
    """Return the JobResult of a log given as text or bytes."""
    files = JobFiles(log=None if log is None else document(log), artifacts=list(artifacts))
    return diagnose(read_job("job.log", files, rules().excuses, conclusion), rules())


def summary(job):
    """Return the job's verdict, cause and headline."""
    worst = job.worst
    return (job.outcome, worst.verdict.cause, worst.shown.line) if worst else ("passed", None, None)


def step(script, output="", exit_code=0):
    """A `run:` step as GitHub's runner logs it."""
    echoed = [f"\x1b[36;1m{line}\x1b[0m" for line in script.split("\n")]
    header = [f"##[group]Run {script.splitlines()[0]}", *echoed, "shell: /usr/bin/bash -e {0}"]
    ending = [f"##[error]Process completed with exit code {exit_code}."] if exit_code else []
    return [*header, "##[endgroup]", *dedent(output).strip("\n").split("\n"), *ending]


def action(name, output=""):
    """A `uses:` step as GitHub's runner logs it."""
    header = [f"##[group]Run {name}", "with:", "  token: ***", "##[endgroup]"]
    return [*header, *dedent(output).strip("\n").split("\n")]


def github_log(*steps):
    lines = ["Current runner version: '2.330.0'", *(line for each in steps for line in each)]
    lines += ["Post job cleanup.", "Cleaning up orphan processes"]
    return "".join(f"{STAMP}{line}\n" for line in lines)


def failed_step(output, exit_code=1):
    """Return the JobResult of a job whose only step printed this and failed."""
    return diagnose_log(github_log(step("./ci.sh", output, exit_code)))


def prefixed(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


def traceback(exception, function="forward", file="model.py"):
    return (
        "Traceback (most recent call last):\n"
        '  File "/srv/app/main.py", line 9, in <module>\n'
        "    main()\n"
        f'  File "/srv/app/{file}", line 31, in {function}\n'
        "    return step(batch)\n"
        f"{exception}\n"
    )


def pytest_run(failed, passed=()):
    """The output of `pytest -v --tb=short`. `failed` maps node ids to exception lines."""
    lines = ["=== test session starts ===", "platform linux -- Python 3.11.7", ""]
    lines += [f"{test} PASSED [ 50%]" for test in passed]
    lines += [f"{test} FAILED [100%]" for test in failed]
    if failed:
        lines.append("=== FAILURES ===")
    for test, error in failed.items():
        file, name = test.split("::", 1)
        lines += [f"____ {name} ____", f"{file}:7: in {name.partition('[')[0]}", "    run()"]
        lines += ["app/engine.py:40: in run", "    step()", f"E   {error}"]
    counts = f"{len(passed) + 3} passed"
    if failed:
        lines.append("=== short test summary info ===")
        lines += [f"FAILED {test} - {error}" for test, error in failed.items()]
        counts = f"{len(failed)} failed, {counts}"
    return "\n".join([*lines, f"=== {counts} in 1.20s ===", ""])


def run(*arguments, stdin=None):
    """Run the command in this process."""
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def run_json(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
