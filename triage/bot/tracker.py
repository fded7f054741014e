# ruff: noqa  # FORWARD
from triage.bot.issue_publisher import IssuePublisher as IssuePublisher  # FORWARD

Tracker = IssuePublisher  # FORWARD
