"""Render the title and body of an issue.

The text never depends on the current time, so an issue is edited only when its facts change.
"""

import re
from dataclasses import dataclass, replace

from triage.blame.culprit import Suspects, common_suspects
from triage.core.context import is_named_runner
from triage.core.reproduce import diagnose_command
from triage.render import words
from triage.render.github import evidence, marker, parts
from triage.render.github.issue_history import commit_range, failed_runs, history_facts
from triage.render.github.suspects import suspects_section
from triage.render.markdown import fact_list, folded, join_within, paragraphs, size
from triage.render.words import count
from triage.views.issues.plan import TURNED_FLAKY, PlannedIssue
from triage.views.issues.problem import RUNS_TO_WAIT_IN_FLAKY_JOB, Occurrence, ProblemDetails

_MAX_TITLE_LENGTH = 160
_MAX_UNFOLDED_PROBLEMS = 10
# A title is not Markdown, so a code span cannot disarm a mention or an issue reference in it.
# The characters that make one are replaced by look-alikes instead.
_SPECIAL_IN_TITLE = re.compile(r"@|#(?=\d)|(?<=\b[Gg][Hh])-(?=\d)|`")
_LOOK_ALIKES = {
    "@": "\N{FULLWIDTH COMMERCIAL AT}",
    "#": "\N{FULLWIDTH NUMBER SIGN}",
    "-": "\N{NON-BREAKING HYPHEN}",
    "`": "'",
}
_KIND_IN_TITLE = re.compile(r"(?:Flaky|Broken on \S+(?: since .*?)?): ")
_FLAKY_KINDS = ("intermittent", "flaky")
_SUMMARY_TITLES_AND_OPENINGS = {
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
class IssueText:
    title: str
    body: str
    is_flaky: bool = False


def render_issue(planned: PlannedIssue, repo_url: str, mention_owners: bool) -> IssueText:
    """Describe the issue's ongoing problems, or all of its problems once they have ended."""
    hidden_marker = marker.issue(planned.tags)
    listed = [each for each in planned.problems if not each.problem.ended] or planned.problems
    if planned.summary:
        title, opening = _SUMMARY_TITLES_AND_OPENINGS[planned.summary]
        room = parts.MAX_BYTES - size(hidden_marker + opening)
        listing = _problem_list(listed, room, with_kinds=True) if listed else "Nothing is left."
        return IssueText(title, paragraphs(hidden_marker, opening, listing))

    # Where there are several kinds, one is described, and the others are only listed.
    kinds = [each.problem.kind for each in listed]
    kind = "intermittent" if TURNED_FLAKY in planned.tags and "intermittent" in kinds else kinds[0]
    problems = [each for each in listed if each.problem.kind == kind]
    example = problems[0].example
    owners = list(dict.fromkeys(owner for each in problems for owner in each.owners))
    facts = _facts(problems, repo_url)
    mentions = ", ".join(owners[:10]) + words.and_more(len(owners) - 10)
    facts["Owners"] = mentions if mention_owners else parts.names(owners, 10)
    if example.cluster and len(problems) == 1:
        facts["ID"] = parts.name(example.cluster)
    opening, excerpt = f"**{_opening(problems)}**", evidence.excerpt(example.shown)
    if planned.moved_to:
        opening = f"**This is now tracked in #{planned.moved_to}.**"
    body = paragraphs(hidden_marker, opening, excerpt, fact_list(facts))
    if suspects := _suspects(problems):
        body = paragraphs(body, suspects_section(suspects, repo_url))
    footer = "" if planned.moved_to else _footer(listed)
    room = parts.MAX_BYTES - size(body + footer)
    others = [each for each in listed if each.example.cluster != example.cluster]
    listing = ""
    if len(problems) > 1 or others:
        listing = _problem_list(listed, room, with_kinds=len(problems) < len(listed))
    title = " ".join(words.cut(_title(problems), _MAX_TITLE_LENGTH).split())
    title = _SPECIAL_IN_TITLE.sub(lambda match: _LOOK_ALIKES[match[0]], title)
    return IssueText(title, paragraphs(body, listing, footer), is_flaky=kind in _FLAKY_KINDS)


def updated_title(current: str, new: str, has_same_failures: bool) -> str:
    """Return the title for an issue that has changed its kind or its failures.

    A title that no longer begins like ours was written by a person, and stays. They may have
    edited the rest too, so only the beginning is replaced if the rest still applies.
    """
    current_kind, new_kind = _KIND_IN_TITLE.match(current), _KIND_IN_TITLE.match(new)
    if not (current_kind and new_kind):
        return current
    return new_kind[0] + current[current_kind.end() :] if has_same_failures else new


def settings_issue(tag: str, error: str) -> IssueText:
    """Return the issue that reports an invalid settings file."""
    opening = "The settings on the default branch cannot be used, so the last good ones stay."
    closing = "This issue closes when the file is mended."
    body = paragraphs(marker.issue([tag]), opening, parts.name(error, 2000), closing)
    return IssueText("ci-triage cannot read its settings", body)


def _footer(problems: list[ProblemDetails]) -> str:
    needed = max(each.problem.passes_needed for each in problems)
    if needed > 1:
        when = f"after {needed:,} passes in a row"
    elif any(each.problem.may_come_back for each in problems):
        when = f"after {RUNS_TO_WAIT_IN_FLAKY_JOB} runs without it, as its job has flaky tests"
    else:
        when = "when all of these pass" if len(problems) > 1 else "when it passes"
    return f"<sub>This issue closes {when}. Close it as not planned to hear no more of it.</sub>"


def _occurrences(problems: list[ProblemDetails]) -> list[Occurrence]:
    occurrences = (each for details in problems for each in details.problem.occurrences)
    return sorted(occurrences, key=lambda each: each.order)


def _suspects(problems: list[ProblemDetails]) -> Suspects | None:
    """Return the suspects in the range of commits that the issue shows, the first problem's."""
    if problems[0].suspects is None:
        return None
    return common_suspects([each.suspects for each in problems if each.suspects])


def _test_names(problems: list[ProblemDetails]) -> list[str]:
    tests = (each.test for details in problems for each in details.problem.occurrences)
    return list(dict.fromkeys(filter(None, tests)))


def _count_attempts(occurrences: list[Occurrence]) -> int:
    return len({(each.run, each.attempt) for each in occurrences})


def _title(problems: list[ProblemDetails]) -> str:
    first, tests = problems[0], _test_names(problems)
    problem, example = first.problem, first.example
    if problem.kind == "runner":
        return f"Runner {problem.scope} keeps failing: {example.verdict.cause}"
    if problem.kind == "infra":
        rule = example.evidence.rule
        return f"Infra, {example.verdict.cause}: {rule.summary if rule else example.shown.line}"

    if len(tests) > 1:
        what = count(len(tests), "test")
    else:
        test = words.cut(tests[0].rpartition("::")[2], 80) if tests else ""
        what = test or problem.occurrences[-1].name
    if problem.kind in _FLAKY_KINDS:
        return f"Flaky: {what}: {example.shown.line}"
    if len(problems) == 1 and not first.incident:
        return f"Broken on {problem.scope}: {what}: {example.shown.line}"

    since, change = problem.occurrences[0].sha[:7], example.environment_change
    if first.incident and change and change.suspect:
        since = f"{change.suspect.name} {change.suspect.new}"
    if not tests:
        what = count(len(problems), "failure")
    return f"Broken on {problem.scope} since {since}: {what}"


def _opening(problems: list[ProblemDetails]) -> str:
    problem, occurrences = problems[0].problem, _occurrences(problems)
    if problem.ended and problem.ending == "removed":
        return "What failed has since been removed or renamed."
    if problem.ended and problem.ending == "allowed":
        return "This failed in a job that is allowed to fail."
    if problem.kind == "runner":
        jobs = count(len({each.job_id for each in occurrences}), "job")
        return f"{jobs} in a row met an infra fault on the runner {parts.name(problem.scope)}."
    if problem.kind == "infra":
        return f"The same infra fault has struck {count(_count_attempts(occurrences), 'run')}."
    if problem.kind == "flaky":
        commits = count(len({each.sha for each in occurrences if each.proves_flake}), "commit")
        return f"This failed, then passed on the same code, on {commits}."

    where, tests = f"on {parts.name(problem.scope)}", _test_names(problems)
    if problem.kind == "intermittent":
        return _intermittent_opening(problems, where)
    if problem.ended:
        return f"This failed {where}, and has since passed."
    if all(each.swallowed for each in occurrences):
        where += ", although the job is green"
    if len(problems) == 1:
        what = f"{len(tests):,} tests fail this way" if len(tests) > 1 else "This fails"
        return f"{what} again {where}." if problem.history else f"{what} {where}."
    if len(tests) < len(problems):
        return f"{len(problems):,} failures began together {where}."
    return f"{len(tests):,} tests began to fail together {where}."


def _intermittent_opening(problems: list[ProblemDetails], where: str) -> str:
    problem, tests = problems[0].problem, _test_names(problems)
    if len(problems) == 1:
        what, verb = "This failure", "comes and goes"
        if len(tests) > 1:
            where += f" in {len(tests):,} tests"
    else:
        what, verb = f"{len(problems):,} failures", "come and go"
        if all(each.problem.group == problem.group for each in problems):
            where = f"together {where}"
    if problem.ended:
        return f"{what} came and went {where}, but not in the latest runs."
    return f"{what} {verb} {where}."


def _facts(problems: list[ProblemDetails], repo_url: str) -> dict[str, str | None]:
    """Return the rows of the issue's list of facts, by label. Empty rows are not shown."""
    first, occurrences, tests = problems[0], _occurrences(problems), _test_names(problems)
    problem, example = first.problem, first.example
    change = example.environment_change
    is_infra = problem.kind in ("infra", "runner")
    # For a broken or flaky test, the opening sentence already says what its history shows.
    reasons = tuple(each for each in example.verdict.reasons if is_infra or each.code == "rule")
    runners = (
        each.runner
        for each in occurrences
        if each.runner and is_named_runner(each.runner, each.runner_labels)
    )
    latest_logs: dict[str, str | None] = {}
    for each in reversed(occurrences):
        latest_logs.setdefault(each.name, each.url)
    only_on = first.only_on if all(each.only_on == first.only_on for each in problems) else None
    if len(latest_logs) == 1:
        only_on = None  # It would merely repeat a part of the job's name.
    commits = commit_range(problem.last_green, problem.occurrences[0].sha, repo_url)
    histories = [each.problem.history for each in problems if each.problem.history]
    return {
        "What changed": parts.version_changes(change) if change else None,
        "Commits": commits if problem.kind == "broken" else None,
        "Only on": only_on and parts.name(only_on),
        "Tests" if len(tests) > 1 else "Test": parts.names(tests, 10) if len(problems) == 1 else "",
        "Jobs" if len(latest_logs) > 1 else "Job": parts.job_links(latest_logs),
        "Runners": parts.names(runners, 5) if problem.kind == "infra" else None,
        "Mostly on": _concentrations(first) if len(problems) == 1 else None,
        "Seen": None if histories else _when_seen(occurrences),
        "Failing": _failing_since(occurrences) if histories and problem.kind == "broken" else None,
        **(history_facts(histories, repo_url) if histories else {}),
        "Why": " ".join(words.reasons(replace(example.verdict, reasons=reasons), parts.name)),
        **({} if is_infra else evidence.details(example.shown)),
        "Find the cause": _diagnose_command(first) if problem.kind in _FLAKY_KINDS else None,
        "Next": example.verdict.advice or _next_step(first, _suspects(problems)),
    }


def _concentrations(details: ProblemDetails) -> str:
    return "; ".join(
        f"the {'matrix leg' if each.kind == 'leg' else 'runner'} {parts.name(each.name)}, where "
        f"{each.failures:,} of {count(each.jobs, 'job')} failed, against "
        f"{each.failures_elsewhere:,} of {each.jobs_elsewhere:,} on the others"
        for each in details.concentrations
    )


def _diagnose_command(details: ProblemDetails) -> str | None:
    command = diagnose_command(details.example.failure.test or "")
    return command and f"{parts.name(command, 600)}, with a failed job's log"


def _when_seen(occurrences: list[Occurrence]) -> str:
    last = f"on {occurrences[-1].time:%Y-%m-%d} at {occurrences[-1].sha[:7]}"
    attempts = _count_attempts(occurrences)
    if attempts == 1:
        return f"once, {last}"
    return f"{attempts:,} times, first on {occurrences[0].time:%Y-%m-%d}, last {last}"


def _failing_since(occurrences: list[Occurrence]) -> str:
    return (
        f"{count(_count_attempts(occurrences), 'run')} in a row from {occurrences[0].time:%Y-%m-%d}"
    )


def _next_step(details: ProblemDetails, suspects: Suspects | None) -> str | None:
    problem, change = details.problem, details.example.environment_change
    green_sha = change.since_sha if change else None
    if problem.last_green:
        green_sha = problem.last_green.sha
    if problem.kind == "intermittent" and not problem.ended:
        return "Re-run a job in which it failed. A pass on the same code proves that it is flaky."
    if problem.kind != "broken" or problem.ended or not green_sha:
        return None
    if suspects and suspects.culprit:
        return (
            f"Revert {suspects.culprit.sha[:7]}, the likely culprit, and run it again to confirm."
        )
    is_same_code = green_sha == problem.occurrences[0].sha
    if change and change.suspect:
        old = f"{parts.name(change.suspect.name)} {parts.name(change.suspect.old)}"
        advice = f"Run it with {old}. If that passes, adapt to the update or report it."
        return advice if is_same_code else f"{advice} If not, look at the commits."
    if is_same_code:
        return (
            "Run it again. If it still fails, look at the runner, the data and what it downloads."
        )
    return "Find the cause among the commits since the last green one."


def _problem_list(problems: list[ProblemDetails], room: int, with_kinds: bool = False) -> str:
    """List as many problems as fit in `room` bytes.

    A log that all of them share is linked only once, and a long list names a shared kind once.
    """
    kinds = {_kind_label(each) for each in problems}
    logs = {each.problem.occurrences[-1].url for each in problems}
    is_long = len(problems) > _MAX_UNFOLDED_PROBLEMS
    has_shared_kind = with_kinds and is_long and len(kinds) == 1
    lines = (
        _list_item(each, with_kind=with_kinds and not has_shared_kind, with_log=len(logs) > 1)
        for each in problems
    )
    text = join_within(lines, len(problems), room, "failure")
    if is_long:
        text = folded(f"{len(problems):,} different errors", text)
    shared = []
    if has_shared_kind:
        shared.append(f"{kinds.pop()}.")
    if with_kinds and len(logs) == 1 and (log := logs.pop()):
        shared.append(f"All are in one {parts.link('log', log)}.")
    return paragraphs(" ".join(shared), text)


def _kind_label(details: ProblemDetails) -> str:
    problem = details.problem
    if problem.kind == "flaky":
        return "Flaky"
    if problem.kind == "intermittent":
        return f"Comes and goes on {parts.name(problem.scope)}"
    if problem.kind == "infra":
        return f"Infra, {details.example.verdict.cause}"
    prefix = {"broken": "Broken on", "never": "Never passed on", "runner": "Runner"}[problem.kind]
    return f"{prefix} {parts.name(problem.scope)}"


def _list_item(details: ProblemDetails, with_kind: bool, with_log: bool) -> str:
    occurrences, example = details.problem.occurrences, details.example
    kind = _kind_label(details) if with_kind else None
    what = parts.names(_test_names([details]) or [each.name for each in occurrences], 1)
    pieces = [": ".join(filter(None, [kind, what, evidence.error_line(example.shown, 160)]))]
    if details.problem.history:
        pieces.append(failed_runs(details.problem.history))
    if with_log and occurrences[-1].url:
        pieces.append(parts.link("log", occurrences[-1].url))
    if example.cluster:
        pieces.append(f"ID {parts.name(example.cluster)}")
    return f"- {' · '.join(pieces)}"
