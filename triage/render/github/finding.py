"""One finding in a PR comment: as a section of its own, or as an item of a folded list."""

from collections.abc import Mapping
from dataclasses import replace

from triage.core.failure import Failure
from triage.environment.difference import Doubt
from triage.render import words
from triage.render.github import evidence, parts
from triage.render.markdown import fact_list, paragraphs
from triage.views.findings import Finding
from triage.views.pull_request import PullRequestSummary, failures_only_on_this_pr
from triage.views.records import IssueLink

IssueLinks = Mapping[str, IssueLink]
"""The issue of each cluster that has one, by the cluster's id."""

_MAX_TEST_NAME = 70
_CAUSE_NAMES = {
    "test": "failed tests",
    "crash": "a crash",
    "build": "a build error",
    "lint": "a lint error",
    "dependency": "a dependency error",
    "config": "a mistake in the workflow",
    "timeout": "a time-out",
    "downstream": "a job that waits for others",
}
# For a failure that began with an update, by the reason to suspect the PR instead, if any.
_UPDATE_ADVICE: dict[Doubt | None, str] = {
    None: "Suspect the update first. To be sure, run it with {old}.",
    "only-here": "No other PR fails this way so far, so it may be the update or this PR. "
    "To tell, run it with {old}.",
    "edits-code": "This PR edits the test or code in its stack, so look there before the update.",
    "edits-pins": "This PR edits pins, images or workflows, so it likely made that update itself.",
}
_IN_MERGE_QUEUE = (
    "It failed in the merge queue, where this PR is combined with the latest base "
    "and the PRs ahead of it."
)


def as_section(summary: PullRequestSummary, finding: Finding, issues: IssueLinks) -> str:
    """Return a heading, an excerpt of the log and a list of facts."""
    verdict, cluster = finding.example.verdict, finding.example.cluster
    failure, only_on, tests = _most_detailed(finding), summary.only_on(finding), finding.tests
    # "Nothing shows that this is infra or flaky" adds nothing under the heading "New".
    reasons = tuple(each for each in verdict.reasons if each.code != "no-excuse")
    why = words.reasons(replace(verdict, reasons=reasons), parts.name)
    if summary.is_only_in_merge_queue(finding):
        why.append(_IN_MERGE_QUEUE)
    details = evidence.details(failure)
    has_command = "Reproduce" in details
    # The heading drops the file from a long test name, so give it here unless the command does.
    needs_full_name = len(tests) == 1 and _short_name(tests[0]) != tests[0] and not has_command
    facts = {
        "Related change": words.related_changes(finding, parts.name),
        "What changed": _what_changed(finding),
        "Seen only on this PR": parts.names(
            each.failure.test or each.shown.line for each in failures_only_on_this_pr(finding)
        ),
        "Only on": only_on and parts.name(only_on),
        "Test": parts.names(tests) if needs_full_name else None,
        "Tests": parts.names(tests) if len(tests) > 1 else None,
        "Other errors": parts.names(finding.other_errors, 2),
        "Jobs" if len(finding.jobs) > 1 else "Job": parts.job_links(summary.job_urls(finding)),
        "Failed because of it": parts.job_names(finding.downstream),
        "Why": " ".join(why),
        **details,
        "Next": _advice(finding, has_command),
        "Issue": _issue_link(finding, issues),
        "ID": cluster and parts.name(cluster),
    }
    heading = f"#### {summary.attribution_of(verdict).value.title}: {title_of(finding)}"
    return paragraphs(heading, evidence.excerpt(failure), fact_list(facts))


def as_list_item(
    summary: PullRequestSummary, finding: Finding, issues: IssueLinks, is_brief: bool = False
) -> str:
    """Return an item with a few lines nested under it. A brief one has no reasons or advice."""
    example = finding.example
    lines = [title_of(finding), evidence.error_line(example.shown, 300)]
    if example.verdict.outcome == "real":
        lines.append(words.related_changes(finding, parts.name))
    if not is_brief:
        why = [*words.reasons(example.verdict, parts.name), _what_changed(finding)]
        lines.append(" ".join(filter(None, why)))
        if advice := words.advice(example.verdict):
            lines.append(f"**Next:** {advice}")
    jobs = parts.job_links(summary.job_urls(finding), 1 if is_brief else 3)
    only_on = summary.only_on(finding)
    references = [f"Only on {parts.name(only_on)}: {jobs}" if only_on else f"In {jobs}"]
    if finding.downstream:
        references.append(f"Failed because of it: {parts.job_names(finding.downstream)}")
    if issue := _issue_link(finding, issues):
        references.append(f"Issue {issue}")
    if example.cluster:
        references.append(f"ID {parts.name(example.cluster)}")
    lines.append(" · ".join(references))
    return "- " + "\n  - ".join(filter(None, lines))


def title_of(finding: Finding) -> str:
    """Return a few words for what failed, such as "a build error at `ops.cc:12` (3 jobs)"."""
    verdict, failure, tests = finding.example.verdict, finding.example.shown, finding.tests
    extent = f" ({text})" if (text := words.extent(finding)) else ""
    if verdict.outcome == "infra":
        return f"{'likely ' if verdict.is_guess else ''}**{verdict.cause}**{extent}"
    change = finding.environment_change
    if finding.other_examples and change and (update := change.suspect):
        errors = len(finding.other_examples) + 1
        what = f"{len(tests):,} tests fail" if len(tests) > 1 else f"{errors:,} errors"
        return f"{what} with {parts.name(update.name)} {parts.name(update.new)}"
    if tests:
        test = parts.name(_short_name(failure.test or tests[0]))
        return f"{'a crash in ' if verdict.cause == 'crash' else ''}{test}{extent}"
    error = parts.name(failure.error_type.rpartition(".")[2], 60) if failure.error_type else None
    what = _CAUSE_NAMES.get(verdict.cause) or error or "a failed step"
    if place := evidence.short_place(failure):
        what += f" at {parts.name(place, 80)}"
    return what + extent


def _short_name(test: str) -> str:
    """Return the test's name, without its file and class if it is long."""
    if len(test) <= _MAX_TEST_NAME:
        return test
    path, bracket, parameters = test.partition("[")
    return path.rpartition("::")[2] + bracket + parameters


def _most_detailed(finding: Finding) -> Failure:
    """Return the example failure from the job with the most details: not all write a report."""
    example = finding.example
    same = [
        each.shown
        for each in finding.members
        if (each.cluster, each.failure.test) == (example.cluster, example.failure.test)
    ]
    return max([example.shown, *same], key=lambda failure: len(failure.details))


def _what_changed(finding: Finding) -> str | None:
    change = finding.environment_change
    return parts.version_changes(change) if change and change.suspect else None


def _advice(finding: Finding, has_command: bool) -> str | None:
    verdict, change = finding.example.verdict, finding.environment_change
    if verdict.rule is not None or verdict.intermittent:
        return words.advice(verdict)
    if change and (update := change.suspect):
        if failures_only_on_this_pr(finding):
            return "Look first at what is seen only on this PR: the update may not explain it."
        old = f"{parts.name(update.name)} {parts.name(update.old)}"
        return _UPDATE_ADVICE[change.doubt].format(old=old)
    # The usual advice is to run the test, which the command above it already says.
    if has_command and verdict.outcome == "real" and verdict.cause == "test":
        return None
    return words.advice(verdict)


def _issue_link(finding: Finding, issues: IssueLinks) -> str | None:
    """Return a link to an issue about one of the finding's clusters, an open one if possible."""
    found = (issues.get(member.cluster or "") for member in finding.members)
    issue = min(filter(None, found), key=lambda each: not each.is_open, default=None)
    if issue is None:
        return None
    link = parts.link(f"#{issue.number}", issue.url)
    return link if issue.is_open else f"{link} (closed)"
