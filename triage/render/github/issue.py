"""The title and body of an issue. Nothing in them depends on the time at which they are written."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from triage.core.context import is_named_runner
from triage.render import words
from triage.render.github import evidence, marker, parts
from triage.render.github.issue_list import listed, tests_of
from triage.render.words import count
from triage.views.issues.details import ProblemDetails
from triage.views.issues.plan import PlannedIssue
from triage.views.issues.problem import Occurrence, Problem

_TITLE_WIDTH = 160
# A title is not Markdown, so code cannot shield a mention or a reference in it.
_ACTIVE_IN_TITLE = re.compile(r"@|#(?=\d)|(?<=\b[Gg][Hh])-(?=\d)|`")
_LOOK_ALIKES = {
    "@": "\N{FULLWIDTH COMMERCIAL AT}",
    "#": "\N{FULLWIDTH NUMBER SIGN}",
    "-": "\N{NON-BREAKING HYPHEN}",
    "`": "'",
}
_SUMMARIES = {
    "baseline": (
        "CI failures that were already there",
        "**Nothing here is a new regression.** These failures began before ci-triage was "
        "installed, or have never been seen to pass. Each leaves the list when it passes.",
    ),
    "overflow": (
        "More CI failures than can be filed today",
        "**These failures came after the day's limit of new issues was reached.** "
        "Each gets its own issue when the limit allows, if it still fails then.",
    ),
}


@dataclass(frozen=True, slots=True)
class Text:
    title: str
    body: str


def render_issue(wanted: PlannedIssue, repo_url: str, mention_owners: bool) -> Text:
    head = marker.issue(wanted.tags)
    standing = [each for each in wanted.stories if not each.topic.ended]
    stories = standing or wanted.stories
    if wanted.summary:
        title, opening = _SUMMARIES[wanted.summary]
        rest = listed(stories, parts.MAX_BYTES - parts.size(head + opening), with_kinds=True)
        return Text(title, parts.paragraphs(head, opening, rest or "Nothing is left."))
    example = stories[0].example
    owners = list(dict.fromkeys(owner for story in stories for owner in story.owners))
    facts = _facts(stories, repo_url)
    facts["Owners"] = parts.some(owners, 10) if mention_owners else parts.names(owners, 10)
    facts["ID"] = example.cluster and parts.name(example.cluster) * (len(stories) == 1)
    body = parts.paragraphs(
        head, f"**{_opening(stories)}**", evidence.excerpt(example.shown), parts.rows(facts)
    )
    ending = f"<sub>{_ending(stories)} Close it as not planned to hear no more of it.</sub>"
    rest = listed(stories * (len(stories) > 1), parts.MAX_BYTES - parts.size(body + ending))
    title = " ".join(parts.cut(_title(stories), _TITLE_WIDTH).split())
    title = _ACTIVE_IN_TITLE.sub(lambda sign: _LOOK_ALIKES[sign[0]], title)
    return Text(title, parts.paragraphs(body, rest, ending))


def settings_issue(tag: str, error: str) -> Text:
    opening = "The settings on the default branch cannot be used, so the last good ones stay."
    closing = "This issue closes when the file is mended."
    body = parts.paragraphs(marker.issue([tag]), opening, parts.name(error, 2000), closing)
    return Text("ci-triage cannot read its settings", body)


def _sightings(stories: list[ProblemDetails]) -> list[Occurrence]:
    return sorted((s for each in stories for s in each.topic.sightings), key=lambda s: s.order)


def _runs(seen: list[Occurrence]) -> int:
    return len({(each.run, each.attempt) for each in seen})


def _title(stories: list[ProblemDetails]) -> str:
    story, tests = stories[0], tests_of(stories)
    topic, example = story.topic, story.example
    test = parts.cut(tests[0].rpartition("::")[2], 80) if tests else ""
    subject = count(len(tests), "test") if len(tests) > 1 else test or topic.sightings[-1].name
    if topic.kind == "runner":
        return f"Runner {topic.scope} keeps failing: {example.verdict.cause}"
    if topic.kind == "infra":
        rule = example.evidence.rule
        return f"Infra, {example.verdict.cause}: {rule.summary if rule else example.shown.line}"
    if topic.kind == "flaky":
        return f"Flaky: {subject}: {example.shown.line}"
    if len(stories) == 1 and not story.incident:
        return f"Broken on {topic.scope}: {subject}: {example.shown.line}"
    suspect = (
        example.environment_change.suspect
        if example.environment_change and story.incident
        else None
    )
    since = f"{suspect.name} {suspect.new}" if suspect else topic.sightings[0].sha[:7]
    subject = subject if tests else count(len(stories), "failure")
    return f"Broken on {topic.scope} since {since}: {subject}"


def _opening(stories: list[ProblemDetails]) -> str:
    topic, seen = stories[0].topic, _sightings(stories)
    if topic.kind == "runner":
        jobs = count(len({each.job_id for each in seen}), "job")
        return f"{jobs} in a row met an infra fault on the runner {parts.name(topic.scope)}."
    if topic.kind == "infra":
        return f"The same infra fault has struck {count(_runs(seen), 'run')}."
    if topic.kind == "flaky":
        commits = count(len({each.sha for each in seen if each.proves_flake}), "commit")
        return f"This failed, then passed on the same code, on {commits}."
    branch, tests = parts.name(topic.scope), tests_of(stories)
    if topic.ended:
        return f"This failed on {branch}, and has since passed."
    hidden = ", although the job is green" * all(each.swallowed for each in seen)
    if len(stories) == 1:
        what = f"{len(tests):,} tests fail this way" if len(tests) > 1 else "This fails"
        return f"{what} on {branch}{hidden}."
    if len(tests) < len(stories):
        return f"{len(stories):,} failures began together on {branch}{hidden}."
    return f"{len(tests):,} tests began to fail together on {branch}{hidden}."


def _facts(stories: list[ProblemDetails], repo_url: str) -> dict[str, str | None]:
    story, seen, tests = stories[0], _sightings(stories), tests_of(stories)
    topic, example = story.topic, story.example
    is_of_code = topic.kind not in ("infra", "runner")
    told = tuple(r for r in example.verdict.reasons if r.code == "rule" or not is_of_code)
    machines = (s.runner for s in seen if s.runner and is_named_runner(s.runner, s.runner_labels))
    jobs: dict[str, str | None] = {}
    for each in reversed(seen):
        jobs.setdefault(each.name, each.url)
    only_on = story.only_on if all(each.only_on == story.only_on for each in stories) else None
    return {
        "What changed": parts.moved(example.environment_change)
        if example.environment_change
        else None,
        "Commits": _commits(topic, repo_url) if topic.kind == "broken" else None,
        "Only on": only_on and parts.name(only_on),
        "Tests" if len(tests) > 1 else "Test": parts.names(tests * (len(stories) == 1), 10),
        "Jobs" if len(jobs) > 1 else "Job": parts.job_links(jobs),
        "Runners": parts.names(machines, 5) if topic.kind == "infra" else None,
        "Seen": _seen(seen),
        "Why": " ".join(words.reasons(replace(example.verdict, reasons=told), parts.name)),
        **(evidence.details(example.shown) if is_of_code else {}),
        "Next": example.verdict.advice or _next(story),
    }


def _seen(seen: list[Occurrence]) -> str:
    last = f"on {seen[-1].time:%Y-%m-%d} at {seen[-1].sha[:7]}"
    if (runs := _runs(seen)) == 1:
        return f"once, {last}"
    return f"{runs:,} times, first on {seen[0].time:%Y-%m-%d}, last {last}"


def _next(story: ProblemDetails) -> str | None:
    topic, environment_change = story.topic, story.example.environment_change
    green = (
        topic.last_green.sha
        if topic.last_green
        else environment_change and environment_change.since_sha
    )
    if topic.kind != "broken" or topic.ended or not green:
        return None
    is_same_code = green == topic.sightings[0].sha
    if environment_change and (suspect := environment_change.suspect):
        old = f"{parts.name(suspect.name)} {parts.name(suspect.old)}"
        otherwise = " If not, look at the commits." * (not is_same_code)
        return f"Run it with {old}. If that passes, adapt to the update or report it.{otherwise}"
    if is_same_code:
        return (
            "Run it again. If it still fails, look at the runner, the data and what it downloads."
        )
    return "Find the cause among the commits since the last green one."


def _commits(topic: Problem, repo_url: str) -> str:
    red = topic.sightings[0].sha
    if topic.last_green is None:
        return f"first red {red[:7]}; no green run before it is known"
    green = topic.last_green.sha
    if green == red:
        return f"last green and first red are both {red[:7]}, so the code did not change"
    compare = parts.link("compare", f"{repo_url}/compare/{green}...{red}")
    return f"last green {green[:7]}, first red {red[:7]} ({compare})"


def _ending(stories: list[ProblemDetails]) -> str:
    topic = stories[0].topic
    if topic.kind in ("broken", "never"):
        return f"This issue closes when {'all of these pass' if stories[1:] else 'it passes'}."
    return f"This issue closes after {topic.passes_needed:,} passes in a row."
