"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import values
from triage.cli.output import CommandError

if TYPE_CHECKING:
    from classifiers.rulebook import RuleBook
    from triage.analysis.pipeline import Classifier
    from triage.analysis.results import Classification
    from triage.core.context import Repository

VERDICTS = ("real", "unknown", "infra", "flaky")

paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
form = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    help="How to print the result. Markdown suits $GITHUB_STEP_SUMMARY.",
)
explain = click.option(
    "--explain", is_flag=True, help="Show what each fingerprint used, and why failures were joined."
)
everything = click.option("--all", "everything", is_flag=True, help="Leave no finding or test out.")
rule_files = click.option(
    "--rules",
    "rule_files",
    metavar="FILE",
    type=Path,
    multiple=True,
    help="A YAML file of your own rules. May be repeated.",
)
model = click.option("--model", metavar="FILE", type=Path, help="A model from `triage train`.")
db = click.option(
    "--db",
    metavar="DB",
    required=True,
    envvar="TRIAGE_DB",
    show_envvar=True,
    help="A SQLite file, or a postgresql:// URL.",
)
repo = click.option("--repo", type=values.repository, metavar="O/N", help="Only this repository.")
one_repo = click.option(
    "--repo", type=values.repository, metavar="O/N", help="Needed if the database has several."
)
since = click.option("--since", type=values.moment, metavar="ISO", help="Only from this time on.")
fail_on = click.option(
    "--fail-on",
    type=click.Choice(VERDICTS),
    help="Exit with 1 if a job has this verdict, or one further left in the list.",
)


def load_rules(files: Sequence[Path] = ()) -> RuleBook:
    from classifiers.rule import parse_rules
    from classifiers.rulebook import RuleBook
    from classifiers.yaml_file import MAX_RULE_FILE_BYTES, RuleError

    rules = []
    try:
        for file in files:
            with file.open("rb") as stream:
                rules += parse_rules(stream.read(MAX_RULE_FILE_BYTES + 1), str(file))
        return RuleBook(rules)
    except OSError as error:
        raise CommandError(f"cannot read the rules in {error.filename}: {error.strerror}") from None
    except RuleError as error:
        raise CommandError(str(error)) from None


def load_classifier(rule_files: Sequence[Path] = (), model: Path | None = None) -> Classifier:
    from triage.analysis.pipeline import Classifier

    return Classifier(load_rules(rule_files), model)


def the_repository(found: Sequence[Repository]) -> Repository:
    if not found:
        raise CommandError("the database has no jobs yet; `triage ingest` records them")
    if len(found) > 1:
        names = ", ".join(each.name for each in found[:10])
        raise CommandError(f"choose a repository with --repo: {names}")
    return found[0]


def exit_status(triage: Classification, fail_on: str | None) -> int:
    if triage.refusals:
        return 2
    failing = VERDICTS[: VERDICTS.index(fail_on) + 1] if fail_on else ()
    verdicts = (judged.verdict for job in triage.jobs for judged in job.failures)
    # A model's guess is not enough to let a step pass.
    return int(any(("real" if v.basis == "model" else v.outcome) in failing for v in verdicts))
