"""The sentences that all formats share: reasons, advice, version changes and counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from classifiers.verdict import Verdict
from triage.analysis.results import Candidate
from triage.environment.difference import EnvironmentChange
from triage.fingerprint.cluster import ClusterLink
from triage.views.findings import Finding, job_label

if TYPE_CHECKING:
    from triage.blame.relevance import RelatedChange

# By the code of a `Reason`, whose facts fill in the placeholders.
_REASONS = {
    "rule": "{summary} (rule {id}).",
    "retried": "It failed, then passed on a retry in the same job.",
    "no-excuse": "Nothing shows that this is infra or flaky.",
    "timeout": "It reached a time limit, and the log shows no error.",
    "cancelled": "It was cancelled, and the log shows no error.",
    "silent": "The log shows no error.",
    "gate": "This job only checks the results of other jobs.",
    "caused-by": "It failed because {job} did.",
    "fall-out": "It follows from an earlier failure: {cause}",
    "subtests": "It failed because its subtests did.",
    "swallowed": "The job is green: it swallowed this failure.",
    "corrected": "{who} gave this verdict on {day}.",
    "exhausted": "{summary}, twice in a row on this PR, while the job is green on {branch}.",
    "passed-attempt": "It failed, then passed on attempt {count} with the same code.",
    "passed-run": "It failed, then passed in a later run of the same commit.",
    "flaked-this-week": "It failed, then passed on {count} other commits this week, last on {sha}.",
    "flaked-this-month": (
        "It failed, then passed on {count} other commits in the last 30 days, last on {sha}."
    ),
    "on-base": "It fails the same way on {branch} at {sha}.",
    "on-base-in-changed-file": (
        "It fails the same way on {branch} at {sha}, but this PR changes code in which it fails."
    ),
    "intermittent": (
        "It comes and goes on {branch}: it failed this way in {count} of {runs} runs "
        "in the last 30 days."
    ),
    "failed-once": (
        "In the 30 days before this run, {branch} had this failure only once: on {day}, at {sha}."
    ),
    "only-documentation": (
        "This PR changes only documentation, though that alone does not rule it out."
    ),
    "base-fixed": "It has since been fixed on {branch}: rebase.",
    "inherited": "It comes from PR #{count}, which this one is stacked on and which is not merged.",
    "model": "Likely {outcome}, says a model ({confidence}), going by: {terms}.",
    "dependency-fix": "Fixed by a dependency change, which is no sign of a flake: {packages}.",
    "guard-changed-test": "It is not excused, because this PR changes the test.",
    "guard-changed-stack": "It is not excused, because this PR changes code in which it fails.",
    "guard-attempts": "It is not excused, because it failed on {count} attempts in a row.",
    "guard-default-branch": (
        "It is not excused, because it has failed {count} times in a row on the default branch."
    ),
    "flaky-but-own": (
        "It has flaked this way, but too few of those flakes are known to come from another "
        "commit, PR and author."
    ),
    "flaky-but-other-error": "The test is known to be flaky, but with another error.",
    "quarantined": "It is quarantined until {day}: {reason}",
    "quarantined-for-gate": "It is quarantined for `triage gate` until {day}: {reason}",
    "flake-in-changed-test": "This PR adds or changes the test, so it may have made it flaky.",
    "first-oom": "The job is green on {branch}, so this PR may be what needs more memory.",
    "in-baseline": "The green run prints this error too, so it may not be the cause.",
    "discounted": "Discounted, because the green run prints it too: {line}",
    "changed-environment": "This PR changes images, pins or workflows, so it may be the cause.",
}
# These facts come from a rule or from our own code. Any other may come from a log, and is quoted.
_TRUSTED_FACTS = {"summary", "id", "count", "runs", "day", "outcome", "confidence"}
# By cause, for a verdict whose rule gives no advice.
_ADVICE = {
    "test": "Run the test on your change and fix what it finds.",
    "crash": "A process crashed. Reproduce it under a debugger or a sanitizer.",
    "build": "Fix the first build error; the others often follow from it.",
    "lint": "Run the same check locally and fix what it reports.",
    "dependency": "Check the project's requirements and pins. A re-run will not help.",
    "config": "Correct the workflow or the script. A re-run will not help.",
    "timeout": "Look at what ran last, and compare the duration with a green run's.",
    "cancelled": "Re-run the job if you still need its result.",
    "downstream": "Look at the job that failed first.",
}
_WHY_JOINED = {
    "fingerprint": "the same fingerprint",
    "frames-and-message": "the same type and innermost frames, and a message that is nearly equal",
    "frames-and-test": "the same type, innermost frames and test, and a similar message",
    "test-and-message": "the same type and test, and a message that is nearly equal",
    "message": "the same type and the same specific message",
}
# Why the change under test may be the cause, although versions changed too.
_DOUBTS = {
    "only-here": "It has failed only with this change so far, so the change may be the cause.",
    "edits-code": "This change edits the test or code in its stack, so look there first.",
    "edits-pins": "This change edits pins, images or workflows: it likely made that move itself.",
}
# By `RelatedChange.how`.
_RELATIONS = {
    "stack": "It fails in {place}, which {change} changes.",
    "test": "The test is in {place}, which {change} changes.",
    "module": "The test is named for {place}, which {change} changes.",
    "pin": "The error comes from {package}, and {change} changes {place}, which may pin it.",
}
_MAX_VERSION_CHANGES, _MAX_JOINS, _MAX_RELATED = 4, 10, 3


def count(number: int, noun: str) -> str:
    """Return the number with the noun, as in "1 job" and "1,200 jobs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def and_more(number: int) -> str:
    """Return an ending such as " and 3 more" for a list, or "" if nothing is left out."""
    return f" and {number:,} more" if number > 0 else ""


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def at_most(lines: list[str], limit: int) -> list[str]:
    """Return up to `limit` lines. If some are left out, the last one says how many."""
    if len(lines) <= limit:
        return lines
    return [*lines[: limit - 1], f"and {len(lines) - limit + 1:,} more"]


def cause_label(verdict: Verdict) -> str:
    if verdict.intermittent:
        return f"{verdict.cause}, intermittent"
    if verdict.preexisting:
        return f"{verdict.cause}, already broken"
    return f"{verdict.cause} (likely)" if verdict.is_guess else verdict.cause


def cause_heading(verdict: Verdict) -> str:
    """Return `cause_label`, with a note if the failure is allowed or intermittent."""
    label = cause_label(verdict)
    if verdict.allowed_to_fail:
        return f"{label} (allowed to fail)"
    return f"{label} (probably not this change)" if verdict.intermittent else label


def reasons(verdict: Verdict, quote: Callable[[str], str] = str) -> list[str]:
    """Return a sentence for each reason. `quote` escapes text from a log for the output format."""
    return [
        _REASONS[reason.code].format_map(
            {name: text if name in _TRUSTED_FACTS else quote(text) for name, text in reason.facts}
        )
        for reason in verdict.reasons
    ]


def advice(verdict: Verdict) -> str | None:
    if verdict.quarantined:
        return verdict.advice
    if verdict.is_guess:
        return "This is a guess. Read the error before you rely on it."
    if verdict.outcome == "flaky":
        return "The failure comes and goes on the same code. Tell the test's owner."
    if verdict.intermittent:
        return "Re-run to confirm: a pass on the same code shows that it is flaky."
    if verdict.preexisting:
        return "Your change did not cause it. Rebase once the base branch is fixed."
    if any(reason.code == "exhausted" for reason in verdict.reasons):
        return "Look for what makes this change need more memory or disk. A re-run will not help."
    return verdict.advice or _ADVICE.get(verdict.cause)


def related_change(
    related: RelatedChange, quote: Callable[[str], str] = str, by: str = "this PR"
) -> str:
    """Say how a file that `by` changes is related to a failure. `quote` is as for `reasons`."""
    place, package = quote(related.place), quote(related.package or "")
    return _RELATIONS[related.how].format(place=place, package=package, change=by)


def related_changes(finding: Finding, quote: Callable[[str], str] = str) -> str:
    """Describe the finding's most closely related file and name a few others, or return ""."""
    if not (related := finding.related_changes):
        return ""
    text = related_change(related[0], quote)
    if others := ", ".join(quote(each.place) for each in related[1:_MAX_RELATED]):
        text += f" Also related: {others}{and_more(len(related) - _MAX_RELATED)}."
    return text


def what_changed(change: EnvironmentChange, quote: Callable[[str], str] = str) -> str:
    """Say which versions changed since the last green run. `quote` is as for `reasons`."""
    if (suspect := change.suspect) is None:
        if change.others:
            return f"{count(change.others, 'version')} moved, none with a known bearing on it."
        if change.unmatched:
            return "No version that both runs list has moved."
        return "Nothing moved in the environment."
    shown = list(change.changes[:_MAX_VERSION_CHANGES])
    if suspect not in shown:
        shown[-1] = suspect
    listed = ", ".join(f"{quote(v.name)} {quote(v.old)} -> {quote(v.new)}" for v in shown)
    if left_out := change.others + len(change.changes) - len(shown):
        rest = f"{left_out:,} more"
    else:
        rest = "no other version that both runs list" if change.unmatched else "nothing else"
    sentences = [f"{listed}; {rest} moved."]
    if change.other_prs:
        update = f"{quote(suspect.name)} {quote(suspect.new)}"
        sentences.append(f"Also failing on {count(change.other_prs, 'other PR')} since {update}.")
    if change.doubt:
        sentences.append(_DOUBTS[change.doubt])
    return " ".join(sentences)


def extent(finding: Finding) -> str:
    """Return text such as "3 tests in 12 jobs", or "" for a single failure."""
    numbers = {"test": len(finding.tests), "job": len(finding.jobs)}
    return " in ".join(count(number, noun) for noun, number in numbers.items() if number > 1)


def place_in_log(finding: Finding) -> str:
    failure = finding.example.shown
    file = failure.document or job_label(finding.job)
    return f"{file}, line {failure.line_number}" if failure.line_number else file


def explanation(finding: Finding) -> list[str]:
    """Return the lines of `--explain`: the fingerprint, the joins, and the best other lines."""
    signature = finding.example.signature
    parts = {
        "fingerprint": signature.fingerprint,
        "type": signature.error_type,
        "frames": " < ".join(signature.frames),
        "assertion": signature.assertion_kind,
        "source": " < ".join(filter(None, signature.statements)),
        "message": signature.message,
        "values": signature.values,
        "subject": signature.subject,
        "test": signature.test if signature.uses_test else "",
    }
    lines = [f"{name}: {value}" for name, value in parts.items() if value]
    if signature.is_generic:
        lines.append("too generic to join any other failure")
    joins = dict.fromkeys(
        f"{member.failure.test or member.signature.fingerprint} {why_joined(member.link)}"
        for member in finding.members
        if member.link
    )
    return [*lines, *list(joins)[:_MAX_JOINS], *map(_candidate, finding.example.candidates)]


def _candidate(candidate: Candidate) -> str:
    note = ", also in the green log" if candidate.in_green_log else ""
    return f"line {candidate.line_number}, score {candidate.score:.1f}{note}: {candidate.line}"


def why_joined(link: ClusterLink) -> str:
    """Say why a failure was put in the same cluster as another."""
    test = f" in {link.other.test}" if link.other.test else ""
    return f"joined to {link.other.fingerprint}{test}: {_WHY_JOINED[link.matched_by]}"
