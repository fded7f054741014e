"""The App's replies to `/triage` commands that it could not carry out."""

from dataclasses import dataclass

from triage.render.github import parts
from triage.render.github.finding import title_of
from triage.render.markdown import code, join_within, paragraphs
from triage.render.words import count
from triage.views.pull_request import PullRequestSummary

USAGE = (
    "The commands are `/triage real`, `/triage flaky` and `/triage infra`, "
    "each with the ID of a finding if there are several, and `/triage rerun`."
)
NOTHING_TO_RERUN = "Nothing was re-run: no run of a pull request's head commit has failed here."
NO_PULL_TO_RERUN = (
    "Nothing was re-run: no open pull request has a finished run of its latest commit that failed "
    "with this issue's error in the last 30 days."
)
STILL_RUNNING = "Nothing was re-run: GitHub allows that only once the run has ended."
OUTDATED = (
    "Nothing was done: this command arrived late, and there are newer results. "
    "Repeat it if it still applies."
)
_MAX_LIST_BYTES = 10_000


@dataclass(frozen=True, slots=True)
class Choice:
    """A finding whose verdict a command can correct."""

    clusters: list[str]
    """The clusters to correct. The first is the ID that the comment shows."""
    title: str


def choices_of(summary: PullRequestSummary) -> list[Choice]:
    """Return the comment's findings, but for those without a cluster to correct."""
    choices = []
    for finding in summary.listed_findings:
        if finding.example.cluster:
            # A failure that only follows from another one is not corrected along with it.
            causes = [each for each in finding.members if each.cause_index is None]
            ids = (each.cluster for each in (finding.example, *causes) if each.cluster)
            choices.append(Choice(list(dict.fromkeys(ids)), title_of(finding)))
    return choices


def which_finding(choices: list[Choice], verdict: str) -> str:
    if not choices:
        return "Nothing was changed: there is no finding here that can be corrected."
    return f"Nothing was changed. Say which you mean:\n\n{_command_list(choices, verdict)}"


def no_such_finding(given: str, choices: list[Choice], verdict: str) -> str:
    opening = f"Nothing was changed: {parts.name(given)} is not the ID of one finding."
    return paragraphs(opening, _command_list(choices, verdict))


def rerun_refused(error: str) -> str:
    need = "The App needs write access to Actions, and a run must be under 30 days old."
    return f"The re-run was refused: {parts.name(error, 300)}. {need}"


def some_reruns_refused(errors: list[str], runs: int) -> str:
    return f"Not re-run: {len(errors):,} of {count(runs, 'run')}. {rerun_refused(errors[0])}"


def _command_list(choices: list[Choice], verdict: str) -> str:
    lines = (
        f"- {code(f'/triage {verdict} {each.clusters[0]}')} {each.title}".rstrip()
        for each in choices
    )
    return join_within(lines, len(choices), _MAX_LIST_BYTES, "finding")
