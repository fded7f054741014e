"""Find the problems that maintainers should hear of. `plan.py` then assigns them to issues."""

from datetime import datetime

from triage.core.settings import Settings
from triage.history.cache import HistoryCache
from triage.views.issues.broken import broken_problems
from triage.views.issues.flaky_and_infra import flaky_problems, infra_problems
from triage.views.issues.problem import Problem
from triage.views.issues.recent import RecentHistory


def find_problems(history_cache: HistoryCache, settings: Settings, now: datetime) -> list[Problem]:
    """Return recent problems, including those that have ended. Call `refresh_verdicts` first."""
    history = RecentHistory(history_cache, now)
    on_branches = broken_problems(history, settings)
    flaky = list(flaky_problems(history, settings.issues))
    # A failure that comes and goes, and that re-runs prove flaky too, needs only one issue.
    groups = {
        cluster: each.group
        for each in on_branches
        if each.scope == history.repo.default_branch
        for cluster in each.clusters
    }
    for problem in flaky:
        problem.group = groups.get(problem.occurrences[0].cluster or "")
    return [*on_branches, *flaky, *infra_problems(history, settings.issues)]
