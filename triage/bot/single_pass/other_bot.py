"""Find out whether the App looks after a repository, so that the two never post side by side."""

from datetime import UTC, datetime, timedelta

from triage.github import activity
from triage.github.repository import RepositoryClient
from triage.render.github import marker

# A little over a week, because the App's only posts may be its weekly reports.
ACTIVE_FOR = timedelta(days=7, hours=1)
_OVERLAP = timedelta(hours=1)


def find_other_bot(client: RepositoryClient, login: str, last_look: datetime | None) -> str | None:
    """Return a bot account besides `login` that has lately posted triage's comments or issues.

    `last_look` is when none was found, so that only newer posts need to be listed.
    """
    since = datetime.now(UTC) - ACTIVE_FOR
    if last_look:
        since = max(since, last_look - _OVERLAP)
    for comment in activity.latest_comments(client, since):
        if comment.is_by_bot and comment.author != login and marker.of_comment(comment.body):
            return comment.author
    for author, body in activity.latest_issues_of_bots(client, since):
        if author != login and marker.tags_of(body):
            return author
    return None
