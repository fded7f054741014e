"""The text of `triage search`."""

from triage.render import words
from triage.render.listing import issue_text, labelled, more_pages, time_text
from triage.render.terminal import escape_commands
from triage.views.search import SearchMatch, SearchResults


def search_text(results: SearchResults) -> str:
    page = results.matches
    if not page.items:
        asked = "; ".join(words.cut(text, 200) for text in results.searched_for)
        sentence = f"No {'further ' if page.offset else ''}stored error is like this: {asked}"
        return escape_commands(sentence)
    return "\n\n".join([*map(_match_text, page.items), *more_pages(page)])


def _match_text(match: SearchMatch) -> str:
    latest = match.latest
    likeness = "the same failure" if match.score == 100 else f"{match.score}% alike"
    seen = f"first on {time_text(match.first_seen)}, last on {time_text(match.last_seen)}"
    place = f"PR #{latest.pr}" if latest.pr else latest.branch
    rows = [
        ("error", [match.line]),
        ("seen", [f"{words.count(match.count, 'time')}, {seen}"]),
        ("latest", [f"{latest.verdict}: {latest.test or latest.job}, on {place}"]),
        ("issue", [issue_text(match.issue)] if match.issue else []),
    ]
    return labelled(f"Cluster {match.cluster} in {match.repo}, {likeness}", rows)
