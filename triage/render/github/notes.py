"""A check run's notes at the file and line of each new failure."""

from __future__ import annotations

from collections.abc import Collection

from triage.render.github import evidence, parts
from triage.views.standing import Standings

MOST = 50

Annotation = dict[str, str | int]


def notes_of(standings: Standings, changed: Collection[str]) -> list[Annotation]:
    """GitHub shows their text as it is."""
    found: dict[tuple[str, int], Annotation] = {}
    for member in (each for finding in standings.of["new"] for each in finding.members):
        failure = member.shown
        places = evidence.places(failure, changed)
        if place := min(places, key=lambda each: each[0] not in changed, default=None):
            note: Annotation = {"path": place[0], "start_line": place[1], "end_line": place[1]}
            note["annotation_level"] = "failure"
            note["title"] = parts.cut(failure.test or member.verdict.cause, 200)
            note["message"] = failure.line or "It failed."
            found.setdefault(place, note)
        if len(found) == MOST:
            break
    return list(found.values())
