from triage.views.pull_request import PullRequestSummary as Standings  # FORWARD

__all__ = ["Standings"]  # FORWARD
