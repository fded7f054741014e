# ruff: noqa  # FORWARD
from triage.github.urls import GitHubLink as GitHubLink  # FORWARD
from triage.github.urls import parse_link as parse_link  # FORWARD
