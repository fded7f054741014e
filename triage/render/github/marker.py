"""The HTML comments by which the App recognizes its own comments and issues.

A log can print a marker too. So a marker counts only on the first line of an issue or the last line
of a comment, where no text from a log is ever put.
"""

import re
from collections.abc import Iterable

COMMENT = "<!-- ci-triage comment -->"
# All workflows post under one account, and another's comment may end by quoting ours or its marker.
_COMMENT_START = re.compile(r"### .*\s+(\*\*Not tested:\*\* .*\s+)?Commit \w{7}: ")
_REPLY = re.compile(r"<!-- ci-triage reply \d+ -->")
_ISSUE = re.compile(r"<!-- ci-triage issue ([\w: -]+) -->", re.ASCII)
_MAX_TAGS = 800


def reply(comment_id: int) -> str:
    """Return the marker of our reply to the command in that comment."""
    return f"<!-- ci-triage reply {comment_id} -->"


def of_comment(body: str) -> str | None:
    """Return the marker that a comment or a reply ends with, or None if it has none."""
    last_line = body.rstrip().rpartition("\n")[2]
    if last_line == COMMENT:
        return COMMENT if _COMMENT_START.match(body) else None
    return last_line if _REPLY.fullmatch(last_line) else None


def issue(tags: Iterable[str]) -> str:
    """Return the marker of an issue. The tags identify the failures that it is about."""
    # If there are too many, keep those with the fewest colons: they identify whole groups.
    kept = sorted(tags, key=lambda tag: (tag.count(":"), tag))[:_MAX_TAGS]
    return f"<!-- ci-triage issue {' '.join(kept)} -->"


def tags_of(body: str) -> list[str]:
    """Return the tags in the marker of an issue's body, or none if the issue is not ours."""
    found = _ISSUE.match(body)
    return found[1].split() if found else []
