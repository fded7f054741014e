"""Which issue each topic belongs in, and whether that issue should be open."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from triage.core.settings import IssueSettings
from triage.store.posted import PostedIssue
from triage.views.issues.details import ProblemDetails
from triage.views.issues.problem import Problem, tag

Summary = Literal["baseline", "overflow"]
_DAY = timedelta(days=1)
_URGENCY = ("broken", "runner", "infra", "flaky", "never")
_PREFERRED = ("open", "dismissed", "completed")


@dataclass(slots=True)
class PlannedIssue:
    issue: PostedIssue | None
    """None if it is yet to be filed."""
    stories: list[ProblemDetails]
    tags: set[str] = field(default_factory=set)
    summary: Summary | None = None
    closed: datetime | None = None
    """None if it should be open."""

    @property
    def clusters(self) -> set[str]:
        return {cluster for story in self.stories for cluster in story.topic.clusters}


def plan_issues(
    topics: list[Problem],
    story_of: Callable[[Problem], ProblemDetails],
    issues: list[PostedIssue],
    settings: IssueSettings,
    live_since: datetime,
    now: datetime,
) -> list[PlannedIssue]:
    """Every issue that may need a change. One that is closed and stays so needs none."""
    ranked = sorted(issues, key=lambda issue: (_PREFERRED.index(issue.state), issue.number))
    by_tag = {each: issue for issue in reversed(ranked) for each in issue.tags}
    listed = set(by_tag["baseline"].clusters if "baseline" in by_tag else ())
    filed: dict[PostedIssue, list[Problem]] = defaultdict(list)
    old: list[ProblemDetails] = []
    new: list[ProblemDetails] = []
    for topic in sorted(topics, key=lambda t: (_URGENCY.index(t.kind), t.sightings[0].order)):
        homes = [by_tag[each] for each in topic.tags if each in by_tag]
        if not homes and not topic.ended and topic.is_enough(topic.sightings):
            story = story_of(topic)
            homes = [by_tag[each] for each in _group_tags(story) if each in by_tag]
            if not homes:
                # The first sightings of an old failure drop out of view in time.
                is_aged = (
                    topic.kind == "broken" and not topic.last_green and topic.clusters & listed
                )
                (new if topic.is_new_since(live_since) and not is_aged else old).append(story)
        if homes:
            filed[min(homes, key=ranked.index)].append(topic)

    wanted = [
        _of_filed(issue, list(map(story_of, own)))
        for issue, own in filed.items()
        if issue.state == "open" or _recurs(issue, own)
    ]
    groups = list(_grouped(new, settings.group_above))
    today = [each for each in issues if each.created > now - _DAY and _is_about_topics(each)]
    room = max(0, settings.per_day - len(today))
    waiting = [story for group in groups[room:] for story in group.stories]
    summaries = [
        _of_summary("baseline", by_tag.get("baseline"), old, now),
        _of_summary("overflow", by_tag.get("overflow"), waiting, now),
    ]
    return [*wanted, *groups[:room], *filter(None, summaries)]


def _is_about_topics(issue: PostedIssue) -> bool:
    return any(each.partition(":")[0] in (*_URGENCY, "incident", "run") for each in issue.tags)


def _recurs(issue: PostedIssue, topics: list[Problem]) -> bool:
    closed = issue.closed or issue.created
    return issue.state == "completed" and any(topic.recurs_after(closed) for topic in topics)


def _of_filed(issue: PostedIssue, stories: list[ProblemDetails]) -> PlannedIssue:
    ends = [story.topic.ended for story in stories]
    ended = max(filter(None, ends)) if all(ends) else None
    # Whoever reopened it knew of the passes until then.
    is_overruled = ended and issue.reopened and ended <= issue.reopened
    tags = set(issue.tags).union(*(story.topic.tags for story in stories))
    return PlannedIssue(issue, stories, tags, closed=None if is_overruled else ended)


def _of_summary(
    kind: Summary, issue: PostedIssue | None, stories: list[ProblemDetails], now: datetime
) -> PlannedIssue | None:
    if issue is None or issue.state == "completed":
        # The baseline is told once. The overflow comes back for what it has not yet listed.
        wanted = PlannedIssue(issue, stories, {kind}, kind)
        has_news = issue is None or (kind == "overflow" and wanted.clusters - set(issue.clusters))
        return wanted if stories and has_news else None
    closed = None if stories else now
    return PlannedIssue(issue, stories, {kind}, kind, closed) if issue.state == "open" else None


def _group_tags(story: ProblemDetails) -> list[str]:
    """That of its incident, if it has one, and that of the run in which it began."""
    topic = story.topic
    if topic.kind != "broken":
        return []
    incident = [tag("incident", topic.scope, story.incident)] if story.incident else []
    return [*incident, tag("run", topic.scope, topic.sightings[0].run)]


def _grouped(stories: list[ProblemDetails], above: int) -> Iterator[PlannedIssue]:
    groups: dict[str | int, list[ProblemDetails]] = defaultdict(list)
    for number, story in enumerate(stories):
        groups[next(iter(_group_tags(story)), number)].append(story)
    for key, members in groups.items():
        if isinstance(key, str) and (members[0].incident or len(members) > above):
            yield PlannedIssue(None, members, {key}.union(*(each.topic.tags for each in members)))
        else:
            yield from (PlannedIssue(None, [each], set(each.topic.tags)) for each in members)
