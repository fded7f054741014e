# ruff: noqa  # FORWARD
from triage.github.repository import RepositoryClient as RepositoryClient  # FORWARD

Remote = RepositoryClient  # FORWARD
