# ruff: noqa  # FORWARD
from triage.github.api import GitHubError as GitHubError  # FORWARD
from triage.github.api import RateLimitError as RateLimitError  # FORWARD
from triage.github.repository import LogNotReadyError as LogNotReadyError  # FORWARD

LogLateError = LogNotReadyError  # FORWARD
