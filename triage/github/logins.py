# ruff: noqa  # FORWARD
from triage.github.auth import FixedToken as FixedToken  # FORWARD
from triage.github.auth import personal_api as personal_api  # FORWARD
from triage.github.app import GitHubApp as GitHubApp  # FORWARD
