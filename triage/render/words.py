"""Reasons and advice, in words."""

from __future__ import annotations

from collections.abc import Callable

from classifiers.verdict import Reason, Verdict
from triage.fingerprint.cluster import ClusterLink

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
    "base-fixed": "It has since been fixed on {branch}: rebase.",
    "inherited": "It comes from PR #{count}, which this one is stacked on and which is not merged.",
    "model": "Likely {outcome}, says a model ({confidence}), going by: {terms}.",
    "dependency-fix": "Fixed by a dependency change, which is no sign of a flake: {packages}.",
    "guard-changed-test": "It is not excused, because this PR changes the test.",
    "guard-attempts": "It is not excused, because it failed on {count} attempts in a row.",
    "guard-default-branch": (
        "It is not excused, because it has failed {count} times in a row on the default branch."
    ),
    "flake-in-changed-test": "This PR adds or changes the test, so it may have made it flaky.",
    "first-oom": "The job is green on {branch}, so this PR may be what needs more memory.",
    "in-baseline": "The green run prints this error too, so it may not be the cause.",
    "discounted": "Discounted, because the green run prints it too: {line}",
    "changed-environment": "This PR changes images, pins or workflows, so it may be the cause.",
}
# Facts that come from a rule or from counting. Any other may come from a log.
_OUR_OWN = {"summary", "id", "count", "day", "outcome", "confidence"}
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
_FLAKY_ADVICE = "The failure comes and goes on the same code. Tell the test's owner."
_GROUNDS = {
    "fingerprint": "the same fingerprint",
    "frames-and-message": "the same type and innermost frames, and a message that is nearly equal",
    "frames-and-test": "the same type, innermost frames and test, and a similar message",
    "test-and-message": "the same type and test, and a message that is nearly equal",
    "message": "the same type and the same specific message",
}


def label(verdict: Verdict) -> str:
    if verdict.preexisting:
        return f"{verdict.cause}, already broken"
    return f"{verdict.cause} (likely)" if verdict.basis == "model" else verdict.cause


def reasons(verdict: Verdict, quote: Callable[[str], str] = str) -> list[str]:
    """`quote` makes a name or a line from a log safe in the format at hand."""
    return [_say(reason, quote) for reason in verdict.reasons]


def advice(verdict: Verdict) -> str | None:
    if verdict.basis == "model":
        return "This is a guess. Read the error before you rely on it."
    if verdict.outcome == "flaky":
        return _FLAKY_ADVICE
    if verdict.preexisting:
        return "Your change did not cause it. Rebase once the base branch is fixed."
    if any(reason.code == "exhausted" for reason in verdict.reasons):
        return "Look for what makes this change need more memory or disk. A re-run will not help."
    return verdict.advice or _ADVICE.get(verdict.cause)


def why_joined(link: ClusterLink) -> str:
    test = f" in {link.other.test}" if link.other.test else ""
    return f"joined to {link.other.fingerprint}{test}: {_GROUNDS[link.ground]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _say(reason: Reason, quote: Callable[[str], str]) -> str:
    facts = {name: value if name in _OUR_OWN else quote(value) for name, value in reason.facts}
    return _REASONS[reason.code].format_map(facts)
