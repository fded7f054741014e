"""Word what an issue says of the past: commit ranges, and the rate and cost of a failure."""

from triage.render.github import parts
from triage.render.report.wording import hours, percent
from triage.render.words import count
from triage.views.issues.problem import FailureHistory, GreenCommit, Occurrence

_MAX_LISTED_RUNS = 5


def commit_range(last_green: GreenCommit | None, red: str, repo_url: str) -> str:
    if last_green is None:
        return f"first red {red[:7]}; no green run before it is known"
    green = last_green.sha
    if green == red:
        return f"last green and first red are both {red[:7]}, so the code did not change"
    compare = parts.link("compare", f"{repo_url}/compare/{green}...{red}")
    return f"last green {green[:7]}, first red {red[:7]} ({compare})"


def failed_runs(history: FailureHistory) -> str:
    return f"{history.failed_runs:,} of {count(history.runs, 'run')}"


def history_facts(histories: list[FailureHistory], repo_url: str) -> dict[str, str | None]:
    """Return the facts about failures that came back, by label. A job that they share counts once.

    The rate is left out if their rates differ.
    """
    earliest = min(histories, key=lambda history: history.occurrences[0].order)
    every = sorted((o for each in histories for o in each.occurrences), key=lambda o: o.order)
    first, last = every[0], every[-1]
    rate = None
    if len(set(map(failed_runs, histories))) == 1:
        share = percent(earliest.failed_runs / earliest.runs)
        dates = f"from {first.time:%Y-%m-%d} to {last.time:%Y-%m-%d}"
        rate = f"failed in {failed_runs(earliest)} ({share}) {dates}"
    first_range = commit_range(earliest.last_green, first.sha, repo_url)
    return {
        "Rate": rate,
        "Cost": _cost(every),
        "Last failing runs": _last_runs(every),
        "First failure": f"{first.time:%Y-%m-%d}, {first_range}",
    }


def _cost(occurrences: list[Occurrence]) -> str | None:
    seconds = {each.job_id: each.duration or 0 for each in occurrences if not each.swallowed}
    if not seconds:
        return None
    jobs, total = count(len(seconds), "failed job"), sum(seconds.values())
    return f"{jobs}, which ran for {hours(total / 3600)}" if total else jobs


def _last_runs(occurrences: list[Occurrence]) -> str:
    by_run = {(each.run, each.attempt): each for each in occurrences}
    latest = list(by_run.values())[::-1][:_MAX_LISTED_RUNS]
    return ", ".join(f"{parts.link(f'{o.time:%Y-%m-%d}', o.url)} at {o.sha[:7]}" for o in latest)
