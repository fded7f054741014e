"""The list of failures in an issue that is about several."""

from __future__ import annotations

from triage.render.github import evidence, parts
from triage.views.issues.details import ProblemDetails

_UNFOLDED = 10


def tests_of(stories: list[ProblemDetails]) -> list[str]:
    seen = (each.test for story in stories for each in story.topic.sightings)
    return list(dict.fromkeys(filter(None, seen)))


def listed(stories: list[ProblemDetails], room: int, with_kinds: bool = False) -> str:
    """A kind or a log that all have in common is not told for each."""
    if not stories:
        return ""
    kinds = dict.fromkeys(map(_kind, stories))
    logs = dict.fromkeys(each.topic.sightings[-1].url for each in stories)
    is_long = len(stories) > _UNFOLDED
    has_heading = with_kinds and is_long and len(kinds) == 1
    lines = (_line(each, with_kinds and not has_heading, len(logs) > 1) for each in stories)
    text = parts.fitting(lines, len(stories), room, "failure")
    log = next(iter(logs)) if with_kinds and len(logs) == 1 else None
    common = [
        f"{next(iter(kinds))}." * has_heading,
        log and f"All are in one {parts.link('log', log)}.",
    ]
    folded = parts.folded(f"{len(stories):,} different errors", text) if is_long else text
    return parts.paragraphs(" ".join(filter(None, common)), folded)


def _kind(story: ProblemDetails) -> str:
    topic = story.topic
    if topic.kind == "flaky":
        return "Flaky"
    if topic.kind == "infra":
        return f"Infra, {story.example.verdict.cause}"
    opening = {"broken": "Broken on", "never": "Never passed on", "runner": "Runner"}[topic.kind]
    return f"{opening} {parts.name(topic.scope)}"


def _line(story: ProblemDetails, with_kind: bool, with_log: bool) -> str:
    seen, example = story.topic.sightings, story.example
    subject = parts.names(tests_of([story]) or [each.name for each in seen], 1)
    told = [_kind(story) * with_kind, subject, evidence.error_line(example.shown, 160)]
    facts = [
        ": ".join(filter(None, told)),
        parts.link("log", seen[-1].url) if with_log and seen[-1].url else None,
        example.cluster and f"ID {parts.name(example.cluster)}",
    ]
    return f"- {' · '.join(filter(None, facts))}"
