"""`triage ingest`: classify one job with the history in a database, and add it to that history."""

import math
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from triage.cli import options
from triage.cli.defaults import default_repository
from triage.cli.job_options import job_options
from triage.cli.load import load_classifier
from triage.cli.output import exit_status, print_classification, reading_progress

_NEEDED = {"name": "--job", "sha": "--sha", "branch": "--branch"}


@click.command()
@options.paths
@options.db
@options.repository(help="The repository.  [default: the workflow's, or the git remote's]")
@job_options()
@options.flag("--merged", help="The pull request has been merged.")
@options.name("--runner", help="The machine that ran the job.")
@options.name(
    "--runner-label",
    "runner_labels",
    metavar="LABEL",
    multiple=True,
    help="A label of that machine. May be repeated.",
)
@click.option(
    "--duration", type=click.FloatRange(0, 1e9), metavar="SECONDS", help="How long the job ran."
)
@options.name("--url", metavar="URL", help="The job's web page.")
@options.branch(
    "--default-branch",
    help="The repository's default branch. Remembered for later calls. [default: main]",
)
@options.name(
    "--watch",
    metavar="GLOB",
    multiple=True,
    help="Other branches whose results count. Remembered for later calls. "
    "[default: release/*, rel-*]",
)
@options.as_json
@options.result_format
@options.explain
@options.everything
@options.rule_files
@options.model
@options.fail_on
def ingest(
    paths: tuple[str, ...],
    db: str,
    repo: str | None,
    merged: bool,
    default_branch: str | None,
    watch: tuple[str, ...],
    as_json: bool,
    output_format: str,
    explain: bool,
    everything: bool,
    rule_files: tuple[Path, ...],
    model: Path | None,
    fail_on: str | None,
    **job: Any,
) -> None:
    """Classify a job with the history in the database, and record it. Record green jobs too.

    The PATHs are the job's log and result files. Calls with the same --sha and --job are attempts
    of one run. Recording a job twice changes nothing.

    --job, --sha and --branch are needed, except in GitHub Actions. If one is left out there, the
    job is described by the workflow's variables, and any option overrides those.
    """
    from triage.cli.workflow_job import is_in_workflow_of, job_of_workflow
    from triage.core.context import JobContext
    from triage.history.ingest import IngestOptions
    from triage.history.ingest import ingest as ingest_job
    from triage.store.database import Database

    repo, is_named = repo or default_repository(), bool(job["name"])
    if not all(map(job.get, _NEEDED)) and is_in_workflow_of(repo):
        known = job_of_workflow(repo, needs_name=not is_named)
        default_branch = default_branch or known.get("default_branch")
        known.pop("default_branch", None)
        job |= {field: value for field, value in known.items() if not job.get(field)}
    if missing := [flag for field, flag in _NEEDED.items() if not job[field]]:
        raise click.UsageError(f"Missing option {', '.join(map(repr, missing))}.")
    if merged and not job["pr"]:
        raise click.UsageError("--merged goes with --pr.")
    if math.isnan(job["duration"] or 0):
        raise click.BadParameter("it is not a number", param_hint="--duration")
    classifier = load_classifier(rule_files, model)
    is_next = job["attempt"] is None
    job |= {"attempt": job["attempt"] or 1, "time": job["time"] or datetime.now(UTC)}
    context = JobContext(**{"run": job["sha"]} | job)
    ingest_options = IngestOptions(
        repo,
        default_branch,
        watch or None,
        merged,
        next_attempt=is_next,
        may_share_name=not is_named,
    )
    with Database(db, create=True) as database, reading_progress() as progress:
        classification = ingest_job(database, paths, ingest_options, context, classifier, progress)
    print_classification(classification, "json" if as_json else output_format, explain, everything)
    sys.exit(exit_status(classification, fail_on))
