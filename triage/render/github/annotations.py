"""The annotations of a check run, which mark the file and line of each new failure."""

from collections.abc import Collection

from classifiers.verdict import Attribution
from triage.render.github import evidence
from triage.render.words import cut
from triage.views.pull_request import PullRequestSummary

# GitHub accepts no more in one request.
MAX_ANNOTATIONS = 50

Annotation = dict[str, str | int]


def annotations_of(summary: PullRequestSummary, changed_files: Collection[str]) -> list[Annotation]:
    """Return at most one annotation per line, preferring lines in the PR's changed files.

    GitHub shows annotations as plain text, so nothing in them is escaped.
    """
    by_place: dict[tuple[str, int], Annotation] = {}
    new = summary.by_attribution[Attribution.NEW]
    for diagnosis in (member for finding in new for member in finding.members):
        failure = diagnosis.unranked
        places = evidence.places_in_repository(failure, changed_files)
        place = min(places, key=lambda each: each[0] not in changed_files, default=None)
        if place is None or place in by_place:
            continue
        path, line = place
        by_place[place] = {
            "path": path,
            "start_line": line,
            "end_line": line,
            "annotation_level": "failure",
            "title": cut(failure.test or diagnosis.verdict.cause, 200),
            "message": failure.line or "It failed.",
        }
        if len(by_place) == MAX_ANNOTATIONS:
            break
    return list(by_place.values())
