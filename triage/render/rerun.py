"""Words for re-running the pull requests that a cluster failed."""

from triage.render import words
from triage.render.listing import table
from triage.views.rerun import RerunOutcome, RunToRerun

NOTHING_TO_RERUN = (
    "Nothing to re-run: no open pull request's latest commit has a failed job with this error "
    "from the last 30 days."
)
_OUTCOMES: dict[RerunOutcome, str] = {
    "started": "re-run started",
    "already-rerun": "left, as it has been re-run already",
    "still-running": "left, as it is still running",
    "closed": "left, as the PR is closed",
    "new-commits": "left, as the PR has newer commits",
    "refused": "GitHub refused",
}


def plan_text(runs: list[RunToRerun], width: int) -> str:
    if not runs:
        return NOTHING_TO_RERUN
    rows = [{"PR": f"#{e.pr}", "RUN": str(e.run), "JOBS": ", ".join(e.jobs)} for e in runs]
    return table(rows, width)


def question(runs: list[RunToRerun]) -> str:
    pulls = words.count(len({each.pr for each in runs}), "PR")
    return f"Re-run all failed jobs of {words.count(len(runs), 'run')} on {pulls}?"


def outcome_text(run: RunToRerun, outcome: RerunOutcome) -> str:
    return f"run {run.run}: {_OUTCOMES[outcome]}"
