"""Answers to commands that change nothing."""

from __future__ import annotations

from dataclasses import dataclass

from triage.render.github import parts
from triage.render.github.finding import subject
from triage.render.markdown import code
from triage.views.standing import Standings

USAGE = (
    "The commands are `/triage real`, `/triage flaky` and `/triage infra`, "
    "each with the ID of a finding if there are several, and `/triage rerun`."
)
NOTHING_TO_RERUN = "Nothing was re-run: no run of a pull request's head commit has failed here."
STILL_RUNNING = "Nothing was re-run: GitHub allows that only once the run has ended."
_LIST_BYTES = 10_000


@dataclass(frozen=True, slots=True)
class Choice:
    clusters: list[str]
    """The first is its ID."""
    subject: str


def choices_of(standings: Standings) -> list[Choice]:
    """A failure with no error of its own has no cluster, and cannot be corrected."""
    choices = []
    for finding in standings.findings:
        if finding.first.cluster:
            own = [finding.first, *(each for each in finding.members if each.follows is None)]
            clusters = dict.fromkeys(each.cluster for each in own if each.cluster)
            choices.append(Choice(list(clusters), subject(finding)))
    return choices


def which_finding(choices: list[Choice], verdict: str) -> str:
    if not choices:
        return "Nothing was changed: there is no finding here that can be corrected."
    return parts.paragraphs("Nothing was changed. Say which you mean:", _listed(choices, verdict))


def no_such_finding(given: str, choices: list[Choice], verdict: str) -> str:
    opening = f"Nothing was changed: {parts.name(given)} is not the ID of one finding."
    return parts.paragraphs(opening, _listed(choices, verdict))


def rerun_refused(answer: str) -> str:
    need = "The App needs write access to Actions, and a run must be under 30 days old."
    return f"The re-run was refused: {parts.name(answer, 300)}. {need}"


def _listed(choices: list[Choice], verdict: str) -> str:
    lines = (
        f"- {code(f'/triage {verdict} {each.clusters[0]}')} {each.subject}".rstrip()
        for each in choices
    )
    return parts.fitting(lines, len(choices), _LIST_BYTES, "finding")
