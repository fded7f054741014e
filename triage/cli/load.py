"""Load what a command's options name: rule files, a model, a database or a repository."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from triage.cli.defaults import local_repositories
from triage.cli.output import CommandError, status_line

if TYPE_CHECKING:
    from classifiers.rulebook import RuleBook
    from triage.analysis.pipeline import Classifier
    from triage.core.context import Repository
    from triage.store.database import Connection


def load_rules(files: Sequence[Path] = ()) -> RuleBook:
    """Return the built-in rules together with those in `files`."""
    from classifiers.rule import parse_rules
    from classifiers.rulebook import RuleBook
    from classifiers.yaml_file import MAX_RULE_FILE_BYTES, RuleError
    from triage.core.text import decode_text

    rules = []
    try:
        for file in files:
            with file.open("rb") as stream:
                content = stream.read(MAX_RULE_FILE_BYTES + 1)
            # Check before decoding: the text of a file that was cut off can be under the limit.
            if len(content) > MAX_RULE_FILE_BYTES:
                raise CommandError(f"{file}: larger than 1 MB")
            rules += parse_rules(decode_text(content), str(file))
        return RuleBook(rules)
    except OSError as error:
        raise CommandError(f"cannot read the rules in {error.filename}: {error.strerror}") from None
    except RuleError as error:
        raise CommandError(str(error)) from None


def load_classifier(rule_files: Sequence[Path] = (), model: Path | None = None) -> Classifier:
    from triage.analysis.pipeline import Classifier

    return Classifier(load_rules(rule_files), model)


@contextmanager
def refreshed_history(db: str, repo: str | None) -> Iterator[tuple[Connection, list[Repository]]]:
    """Bring the verdicts up to date, then yield a connection for reading and the repositories."""
    from triage.history.refresh import refresh_verdicts
    from triage.store.database import Database

    with Database(db) as database:
        with status_line() as update:
            repos = refresh_verdicts(database, repo, lambda done: update(f"Revised {done:,} jobs"))
        with database.reading() as connection:
            yield connection, repos


def only_repository(repos: Sequence[Repository]) -> Repository:
    """Return the only repository, or else the checkout's, or tell the user why there is none."""
    if not repos:
        raise CommandError("the database has no jobs yet; `triage ingest` records them")
    if chosen := repos[0] if len(repos) == 1 else _local_repository(repos):
        return chosen
    names = ", ".join(each.name for each in repos[:10])
    raise CommandError(f"choose a repository with --repo: {names}")


def repository_with(connection: Connection, repo: str | None, name: str) -> str | None:
    """Return the repository in which to look for a cluster or a test, or None for all of them.

    That is `repo`, or else the checkout's if it has something of that name.
    """
    from triage.history.lookup import clusters_named
    from triage.store import repositories
    from triage.store.failure_search import failed_tests_matching

    if repo or len(repos := repositories.find(connection, None)) < 2:
        return repo
    local = _local_repository(repos)
    if local and (
        clusters_named(connection, local.name, name)
        or failed_tests_matching(connection, local, name)
    ):
        return local.name
    return None


def _local_repository(repos: Sequence[Repository]) -> Repository | None:
    by_name = {each.name: each for each in repos}
    return next(filter(None, (by_name.get(name.lower()) for name in local_repositories())), None)
