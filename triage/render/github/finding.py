"""One finding in a comment: in full if it needs a look, and otherwise as a row of a list."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from triage.core.failure import Failure
from triage.environment.difference import Doubt
from triage.render import words
from triage.render.github import evidence, parts
from triage.store.posted import IssueLink
from triage.views.findings import Finding
from triage.views.standing import Standing, Standings, only_here

Issues = Mapping[str, IssueLink]
"""By cluster."""

_LONG_TEST = 70
_TITLES: dict[Standing, str] = {
    "new": "New",
    "unexplained": "Unexplained",
    "doubtful": "May be this PR",
}
_KINDS = {
    "test": "failed tests",
    "crash": "a crash",
    "build": "a build error",
    "lint": "a lint error",
    "dependency": "a dependency error",
    "config": "a mistake in the workflow",
    "timeout": "a time-out",
    "downstream": "a job that waits for others",
}
_DOUBTS: dict[Doubt, str] = {
    "only-here": "No other PR fails this way so far, so it may be the update or this PR. "
    "To tell, run it with {old}.",
    "edits-code": "This PR edits the test or code in its stack, so look there before the update.",
    "edits-pins": "This PR edits pins, images or workflows, so it likely made that update itself.",
}
_SHARED = "Suspect the update first. To be sure, run it with {old}."
_IN_QUEUE = (
    "It failed in the merge queue, where this PR is combined with the latest base "
    "and the PRs ahead of it."
)


def in_full(standings: Standings, finding: Finding, kind: Standing, issues: Issues) -> str:
    first, failure, only_on = finding.first, _most_telling(finding), standings.only_on(finding)
    told = tuple(each for each in first.verdict.reasons if each.code != "no-excuse")
    reasons = words.reasons(replace(first.verdict, reasons=told), parts.name)
    details = evidence.details(failure)
    own = only_here(finding)
    facts = {
        "What changed": _what_changed(finding),
        "Seen only on this PR": parts.names(each.failure.test or each.shown.line for each in own),
        "Only on": only_on and parts.name(only_on),
        "Test": parts.names(finding.tests) if _is_name_lost(finding, details) else None,
        "Tests": parts.names(finding.tests) if len(finding.tests) > 1 else None,
        "Other errors": parts.names(finding.other_errors, 2),
        "Jobs" if len(finding.jobs) > 1 else "Job": parts.job_links(standings.jobs(finding)),
        "Failed because of it": parts.job_names(finding.downstream),
        "Why": " ".join([*reasons, *[_IN_QUEUE] * standings.is_only_in_queue(finding)]),
        **details,
        "Next": _next(finding, "Reproduce" in details),
        "Issue": _issue(finding, issues),
        "ID": first.cluster and parts.name(first.cluster),
    }
    heading = f"#### {_TITLES[kind]}: {subject(finding)}"
    return parts.paragraphs(heading, evidence.excerpt(failure), parts.rows(facts))


def as_row(standings: Standings, finding: Finding, issues: Issues, is_brief: bool = False) -> str:
    first, only_on = finding.first, standings.only_on(finding)
    jobs = parts.job_links(standings.jobs(finding), 1 if is_brief else 3)
    fall_out = finding.downstream and f"Failed because of it: {parts.job_names(finding.downstream)}"
    issue = _issue(finding, issues)
    names = [issue and f"Issue {issue}", first.cluster and f"ID {parts.name(first.cluster)}"]
    where = [
        f"Only on {parts.name(only_on)}: {jobs}" if only_on else f"In {jobs}",
        fall_out,
        *names,
    ]
    lines = [subject(finding), evidence.error_line(first.shown, 300)]
    if not is_brief:
        why = [*words.reasons(first.verdict, parts.name), _what_changed(finding)]
        advice = words.advice(first.verdict)
        lines += [" ".join(filter(None, why)), f"**Next:** {advice}" if advice else ""]
    lines.append(" · ".join(each for each in where if each))
    head, *rest = filter(None, lines)
    return "\n  - ".join([f"- {head}", *rest])


def subject(finding: Finding) -> str:
    verdict, failure, tests = finding.first.verdict, finding.first.shown, finding.tests
    size = f" ({finding.size})" if finding.size else ""
    if verdict.outcome == "infra":
        return f"{'likely ' * (verdict.basis == 'model')}**{verdict.cause}**{size}"
    if (
        finding.others
        and finding.environment_change
        and (suspect := finding.environment_change.suspect)
    ):
        what = f"{len(tests):,} tests fail" if tests[1:] else f"{len(finding.others) + 1:,} errors"
        return f"{what} with {parts.name(suspect.name)} {parts.name(suspect.new)}"
    if tests:
        test = parts.name(_shortened(failure.test or tests[0]))
        return f"{'a crash in ' * (verdict.cause == 'crash')}{test}{size}"
    error = parts.name(failure.error_type.rpartition(".")[2], 60) if failure.error_type else None
    place = evidence.short_place(failure)
    what = _KINDS.get(verdict.cause) or error or "a failed step"
    return what + (f" at {parts.name(place, 80)}" if place else "") + size


def _shortened(test: str) -> str:
    path, bracket, parameters = test.partition("[")
    return test if len(test) <= _LONG_TEST else path.rpartition("::")[2] + bracket + parameters


def _is_name_lost(finding: Finding, details: Mapping[str, str]) -> bool:
    """Whether neither the heading nor a command says in which file its one test is."""
    tests = finding.tests
    return len(tests) == 1 and _shortened(tests[0]) != tests[0] and "Reproduce" not in details


def _most_telling(finding: Finding) -> Failure:
    """Of the legs on which it fails, only some may have written a report."""
    first = finding.first
    same = (each for each in finding.members if each.cluster == first.cluster)
    legs = (each.shown for each in same if each.failure.test == first.failure.test)
    return max([first.shown, *legs], key=lambda failure: len(failure.details))


def _what_changed(finding: Finding) -> str | None:
    return (
        parts.moved(finding.environment_change)
        if finding.environment_change and finding.environment_change.suspect
        else None
    )


def _next(finding: Finding, has_command: bool) -> str | None:
    verdict, environment_change = finding.first.verdict, finding.environment_change
    if environment_change and (suspect := environment_change.suspect) and verdict.rule is None:
        if only_here(finding):
            return "Look first at what is seen only on this PR: the update may not explain it."
        advice = _DOUBTS[environment_change.doubt] if environment_change.doubt else _SHARED
        return advice.format(old=f"{parts.name(suspect.name)} {parts.name(suspect.old)}")
    # Under a command that runs the test, "run the test" says nothing.
    is_plain = verdict.outcome == "real" and verdict.cause == "test" and verdict.rule is None
    return None if is_plain and has_command else words.advice(verdict)


def _issue(finding: Finding, issues: Issues) -> str | None:
    known = (issues.get(member.cluster or "") for member in finding.members)
    issue = min(filter(None, known), key=lambda each: not each.is_open, default=None)
    if issue is None:
        return None
    return parts.link(f"#{issue.number}", issue.url) + " (closed)" * (not issue.is_open)
