"""`triage gate`: run a test command, and let it pass if only quarantined tests fail."""

import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from triage.cli import options
from triage.cli.classify import classify_in_history, refuse_job_options
from triage.cli.job_options import job_options
from triage.cli.load import load_classifier
from triage.cli.output import CommandError, print_error

_ALLOWABLE = ("flaky", "preexisting", "infra")


def _parse_allow(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",")]
    if unknown := [word for word in words if word not in _ALLOWABLE]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(_ALLOWABLE)}")
    return words


@click.command(
    context_settings={"allow_interspersed_args": False},
)
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@options.file(
    "--junit",
    "results",
    metavar="PATH",
    multiple=True,
    help="A JUnit file, or a folder of them, that the command writes. May be repeated.",
)
@click.option(
    "--base",
    metavar="REF",
    help="Read the quarantine file from this git ref, so a PR cannot quarantine its own break.",
)
@click.option(
    "--allow",
    type=_parse_allow,
    metavar="LIST",
    multiple=True,
    help=f"With --db: Also let through tests with these verdicts: {','.join(_ALLOWABLE)}.",
)
@options.rule_files
# This one never looks for a database: having one for other commands must not let more through.
@options.database(help="The history for --allow. Nothing is recorded.")
@options.repository(help="With --db: The repository, if the database has several.")
@options.name("--workflow", help="With --db: The path of its workflow, if the history has it.")
@job_options(help_prefix="With --db: ", without=("conclusion",))
def gate(
    command: tuple[str, ...],
    results: tuple[Path, ...],
    base: str | None,
    allow: tuple[list[str], ...],
    rule_files: tuple[Path, ...],
    db: str | None,
    **job: Any,
) -> None:
    """Run COMMAND, and exit with 0 if it does, or if its run came to its end and every failure is
    in .github/quarantine.yml. Otherwise exit with its status.

    Gate one test runner at a time: in `pytest && mypy`, a failed test keeps mypy from running.
    """
    from triage.analysis.quarantine import Quarantine
    from triage.core.failure import InputError
    from triage.local.gate import GateDecision, ResultFiles, decide, read_run
    from triage.local.passthrough import run_through
    from triage.local.quarantine_file import quarantine_path, read_quarantine, read_quarantine_at
    from triage.render.gate import gate_lines, render_gate

    if sys.platform == "win32":
        raise CommandError("`triage gate` needs Linux or macOS")
    if allow and not db:
        raise CommandError("--allow needs --db")
    if not db:
        refuse_job_options(job)
    classifier, result_files, problems = load_classifier(rule_files), ResultFiles(results), []
    # The file is read first, so that the command cannot change it. If it is bad, the tests still
    # run: under --base, the PR that mends it could not pass otherwise.
    try:
        quarantine = (
            read_quarantine(quarantine_path()) if base is None else read_quarantine_at(base)
        )
    except InputError as error:
        quarantine, problems = Quarantine(), [str(error)]

    with TemporaryDirectory(prefix="triage-gate-") as folder:
        log = Path(folder, "output.log")
        try:
            with log.open("wb", buffering=0) as copy:
                ended = run_through(command, copy)
        except OSError as error:
            print_error(f"cannot run {command[0]}: {error.strerror}")
            sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
        if ended.status == 0:
            print(gate_lines([*problems, "the command passed"]), file=sys.stderr)
            return
        if ended.was_signalled:
            problems.append("the run was interrupted")
        if not ended.is_copy_whole:
            problems.append(f"the output could not be saved in {folder}")
        decision = GateDecision(problems)
        try:
            if not problems:
                paths = result_files.written()
                end, result = read_run(log, paths, command, ended.status, classifier)
                job["conclusion"] = "failure"
                history = partial(
                    classify_in_history, (str(log), *paths), db or "", job, classifier
                )
                allowed = {word for words in allow for word in words}
                decision = decide(
                    end, result, quarantine, datetime.now(UTC).date(), allowed, history
                )
        except (CommandError, InputError, OSError) as error:
            problems.append(str(error))
    print(render_gate(decision, ended.status), file=sys.stderr)
    sys.exit(0 if decision.passes else ended.status)
