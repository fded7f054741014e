# ruff: noqa  # FORWARD
from triage.bot.pull_request_publisher import (
    PullRequestPublisher as PullRequestPublisher,
)  # FORWARD

Posts = PullRequestPublisher  # FORWARD
