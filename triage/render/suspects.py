"""Words for the commits that may have broken a branch, in any format.

Titles, authors and paths are untrusted, so each goes through `quote`. So does the number of a pull
request: on GitHub, a bare one would add a reference to every pull request in the range.
"""

from collections.abc import Callable

from triage.blame.culprit import SuspectCommit, Suspects
from triage.render.words import and_more, cut

_Quote = Callable[[str], str]
_MAX_TITLE_LENGTH, _MAX_AUTHOR_LENGTH, _MAX_PATHS = 100, 40, 2


def conclusion(suspects: Suspects, quote: _Quote = str) -> str:
    """Name the likely culprit or say why there is none. Empty if nothing but the range is known."""
    package = None
    if moved := suspects.package:
        package = f"the update of {quote(moved.name)} to {quote(moved.new)}"
    if suspects.status != "listed":
        return _why_not_listed(suspects, quote)
    if culprit := suspects.culprit:
        why = "It is the only commit since the last pass"
        if len(suspects.commits) > 1:
            why = f"It is the only one of {len(suspects.commits)} commits that changes"
            why += f" a related file: {_paths(culprit.related_changes, quote)}"
        elif culprit.related_changes:
            why += f", and it changes {_paths(culprit.related_changes, quote)}"
        doubt = f" The cause may also be {package}." if package else ""
        return f"Likely culprit: {_commit(culprit, quote)}. {why}.{doubt}"
    if not suspects.commits:
        return f"With no new commit, the cause may be {package}." if package else ""
    if not suspects.related_changes:
        likelier = f", so {package} is the likelier cause" if package else ""
        return f"No commit changes a file that is known to be related{likelier}."
    related = sum(bool(commit.related_changes) for commit in suspects.commits)
    counted = f"{related} of {len(suspects.commits)} commits"
    if related == 1:
        text = f"{counted} changes a related file, but another has too many files to tell."
    else:
        text = f"{counted} change related files."
    return f"{text} The cause may also be {package}." if package else text


def commit_line(commit: SuspectCommit, quote: _Quote = str, sha: str | None = None) -> str:
    """Describe a commit and its related files. `sha` replaces its short SHA, as with a link."""
    paths = _paths(commit.related_changes, quote)
    return _commit(commit, quote, sha) + (f", changes {paths}" if paths else "")


def commits_to_list(suspects: Suspects) -> tuple[SuspectCommit, ...]:
    """Return the commits, or none if the list would only repeat the conclusion."""
    return () if suspects.commits == (suspects.culprit,) else suspects.commits


def suspect_lines(suspects: Suspects) -> list[str]:
    """Return the range, the conclusion and the commits as lines of plain text."""
    good, bad = suspects.last_pass[:7], suspects.first_failure[:7]
    ends = f"last passed at {good}, first failed at {bad}"
    if suspects.last_pass == suspects.first_failure:
        ends = f"passed and then failed at {bad}, so the code did not change"
    commits = map(commit_line, commits_to_list(suspects))
    return list(filter(None, [ends, conclusion(suspects), *commits]))


def _why_not_listed(suspects: Suspects, quote: _Quote) -> str:
    sentences = []
    if suspects.status == "too-long":
        sentences.append(f"The range has {suspects.total_commits:,} commits, too many to list.")
    elif suspects.status == "force-pushed":
        sentences.append("The commits cannot be listed, because the branch was force-pushed.")
    if suspects.related_changes:
        paths = _paths(suspects.related_changes, quote, most=5)
        sentences.append(f"Related files that changed: {paths}.")
    return " ".join(sentences)


def _commit(commit: SuspectCommit, quote: _Quote, sha: str | None = None) -> str:
    text = f"{sha or quote(commit.sha[:7])} {quote(cut(commit.title, _MAX_TITLE_LENGTH))}"
    if commit.pr:
        text += f" (PR {quote(f'#{commit.pr}')})"
    if commit.author:
        text += f" by {quote(cut(commit.author, _MAX_AUTHOR_LENGTH))}"
    return text


def _paths(paths: tuple[str, ...], quote: _Quote, most: int = _MAX_PATHS) -> str:
    return ", ".join(map(quote, paths[:most])) + and_more(len(paths) - most)
