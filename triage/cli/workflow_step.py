"""What a step of a GitHub workflow is told in variables, and how it reports back."""

import os
from pathlib import Path

from triage.github.urls import PUBLIC_API, parse_api_url


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def api_url() -> str:
    return parse_api_url(variable("TRIAGE_GITHUB_URL") or variable("GITHUB_API_URL") or PUBLIC_API)


def own_workflow(repo: str) -> str | None:
    """Return the path of the workflow that this runs in, if that is one of the repository's."""
    # Such as OWNER/NAME/.github/workflows/triage.yml@refs/heads/main.
    reference = variable("GITHUB_WORKFLOW_REF")
    if not reference.lower().startswith(f"{repo.lower()}/"):
        return None
    return reference[len(repo) + 1 :].partition("@")[0]


def append_to(name: str, text: str) -> None:
    """Add a line to the file whose path is in the environment variable."""
    with Path(os.environ[name]).open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{text}\n")


def annotate(level: str, message: str) -> None:
    """Print a workflow annotation, on one line so that a file name cannot start another command."""
    from triage.core.safe_text import safe_line

    print(f"::{level} title=ci-triage::{safe_line(message, 2000).replace('%', '%25')}")
