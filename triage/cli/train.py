"""`triage train`: fit a model to a repository's labelled logs or recorded history."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import options
from triage.cli.defaults import find_database
from triage.cli.load import load_rules
from triage.cli.output import CommandError, print_error, status_line

if TYPE_CHECKING:
    from classifiers.learning.fit import Evaluation
    from classifiers.learning.model import Example, Model

_MAX_NOTES = 20


@click.command()
@options.file("--labels", help="Learn from labelled logs.")
@options.database(
    help="Learn from recorded retries and corrections.  [default: as for other commands]"
)
@click.option(
    "--repo", metavar="OWNER/NAME", help="Which of the database's repositories to learn from."
)
@options.file("--out", metavar="MODEL", required=True, help="The file to write.")
@options.rule_files
def train(
    labels: Path | None, db: str | None, repo: str | None, out: Path, rule_files: tuple[Path, ...]
) -> None:
    """Train a model for your repository, for `triage classify --model`.

    FILE has a line for each failed job, oldest first unless each has a "time":

    \b
      {"file": "path relative to FILE", "verdict": "real|infra|flaky"}
    """
    from classifiers.learning.fit import fit
    from classifiers.learning.model import TrainingError
    from classifiers.learning.model_file import ModelError, may_be_replaced, save_model

    if labels is None and db is None:
        db = find_database()
    if (labels is None) == (db is None):
        raise click.UsageError("Give either --labels or --db.")
    if labels and repo:
        raise click.UsageError("--repo goes with --db.")
    if rule_files and not labels:
        raise click.UsageError("--rules goes with --labels.")
    if not out.parent.is_dir():
        raise CommandError(f"cannot write {out}: there is no folder {out.parent}")
    # Overwrite nothing but a model, so that a typo cannot destroy the user's data.
    if out.is_file() and not may_be_replaced(out):
        raise CommandError(f"cannot write {out}: it exists, and is not a model")
    try:
        if labels:
            model, trial = fit(_examples_from_file(labels, rule_files))
        else:
            model, trial = fit(_examples_from_database(str(db), repo))
    except TrainingError as error:
        raise CommandError(str(error)) from None
    try:
        save_model(model, out)
    except OSError as error:
        raise CommandError(f"cannot write {out}: {error.strerror}") from None
    except ModelError as error:
        raise CommandError(f"cannot write {out}: {error}") from None
    print(_report(model, trial, out))


def _examples_from_file(file: Path, rule_files: tuple[Path, ...]) -> list[Example]:
    from triage.analysis.training import examples_from_labels

    with status_line() as update:
        labelled = examples_from_labels(file, load_rules(rule_files), update)
    _print_line_notes(file, {number: f"skipped: {why}" for number, why in labelled.skipped.items()})
    _print_line_notes(file, labelled.faults)
    if labelled.faults:
        raise CommandError(f"no model was written: fix or remove those lines of {file}")
    return labelled.examples


def _print_line_notes(file: Path, notes: dict[int, str]) -> None:
    for number in sorted(notes)[:_MAX_NOTES]:
        print_error(f"{file}, line {number}: {notes[number]}")
    if len(notes) > _MAX_NOTES:
        print_error(f"and {len(notes) - _MAX_NOTES:,} more")


def _examples_from_database(db: str, repo: str | None) -> list[Example]:
    from triage.analysis.training import example_of
    from triage.history.training_examples import labelled_jobs

    return [example_of(job, verdict) for job, verdict in labelled_jobs(db, repo)]


def _report(model: Model, trial: Evaluation, out: Path) -> str:
    precision = "-" if trial.precision is None else f"{trial.precision:.2f}"
    lines = [
        f"Trained on the first {trial.earlier:,} jobs, and chose the threshold "
        f"{model.threshold:.2f} on the {trial.later:,} later ones. On those, without the rules:",
        f"  precision {precision:4}  {trial.real_excused:,} of {trial.real:,} "
        "real failures excused",
        f"  recall    {trial.recall:.2f}  {trial.intermittent_found:,} of {trial.intermittent:,} "
        "infra or flaky jobs found",
        f"Wrote {out}, fitted again on all {trial.earlier + trial.later:,} jobs.",
    ]
    if not trial.intermittent_found:
        lines.append("It told none of the later jobs from real failures, so expect little of it.")
    return "\n".join(lines)
