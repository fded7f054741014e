"""Posts as files that a person can read. UPDATE_SNAPSHOTS=1 rewrites them."""

import os
import re
from difflib import unified_diff
from pathlib import Path

from tests.server.runs import comment_on

FOLDER = Path(__file__).with_name("snapshots")


def assert_comment(name, pull):
    _compare(name, _stable(comment_on(pull), pull.repo))


def assert_issue(name, issue):
    _compare(name, _stable(f"# {issue.title}\n\n{issue.body}", issue.repo))


def _compare(name, text):
    path = FOLDER / f"{name}.md"
    if os.environ.get("UPDATE_SNAPSHOTS") == "1":
        path.write_text(f"{text}\n", encoding="utf-8")
    kept = path.read_text(encoding="utf-8").splitlines()
    difference = "\n".join(unified_diff(kept, text.splitlines(), path.name, "posted", lineterm=""))
    assert not difference, difference


def _stable(text, repo):
    """A commit is named by its place among the repository's: c000001 is the first change."""
    text = text.replace(repo.html_url, "https://github.example/acme/models")
    text = re.sub(r"/runs/\d+/job/\d+", "/runs/1/job/1", text)
    text = re.sub(r"(?<=<!-- ci-triage issue ).*(?= -->)", "TAGS", text)
    text = re.sub(r"\b\d{4}-\d\d-\d\d\b", "2026-01-02", text)
    for number, sha in enumerate(repo.commits):
        text = re.sub(rf"\b{sha[:7]}(?:{sha[7:]})?\b", f"c{number:06}", text)
    ids = {}
    return re.sub(
        r"(?<=`)[0-9a-f]{8,16}(?=`)", lambda id: ids.setdefault(id[0], f"id{len(ids) + 1:06}"), text
    )
