import json
import subprocess
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support import run

FILE = Path(".github/workflows/triage.yml")
PLACEHOLDER, SHA = "your-org/ci-triage@main", "ab" * 20


@pytest.fixture(autouse=True)
def source(monkeypatch, tmp_path):
    """What pip has noted of where this copy came from."""
    monkeypatch.chdir(tmp_path)
    noted = {}
    distribution = SimpleNamespace(read_text=lambda _: json.dumps(noted) if noted else None)
    monkeypatch.setattr(metadata, "distribution", lambda _: distribution)
    return noted


def action_after_init(*arguments):
    result = run("init", *arguments)
    assert result.exit_code == 0, result.output
    [step] = yaml.safe_load(FILE.read_text())["jobs"]["triage"]["steps"]
    assert (f"Replace {PLACEHOLDER}" in result.output) == (step["uses"] == PLACEHOLDER)
    FILE.unlink()
    return step["uses"]


def test_the_action_is_the_one_given():
    assert action_after_init("--action", "acme/tools/triage@v1.2") == "acme/tools/triage@v1.2"


@pytest.mark.parametrize("action", ["acme/triage", "acme/triage@v1\n  run: x", "a/b@${{ c }}", ""])
def test_a_malformed_action_is_refused(action):
    assert "OWNER/REPO@REF" in run("init", "--action", action).stderr
    assert not FILE.exists()


@pytest.mark.parametrize(
    ("url", "commit", "action"),
    [
        ("https://github.com/acme/ci-triage.git", SHA, f"acme/ci-triage@{SHA}"),
        ("https://ann:secret@github.com/acme/ci.triage/", SHA, f"acme/ci.triage@{SHA}"),
        ("ssh://git@github.com/acme/triage", SHA, f"acme/triage@{SHA}"),
        ("https://github.com/acme/triage/archive/refs/tags/v1.2.tar.gz", None, "acme/triage@v1.2"),
        ("https://git.example/github.com/acme/triage", SHA, PLACEHOLDER),
        ("file:///wheels/ci_triage-0.1.0-py3-none-any.whl", None, PLACEHOLDER),
        (None, None, PLACEHOLDER),
    ],
)
def test_by_default_it_is_where_this_copy_came_from(source, url, commit, action):
    source |= {"url": url} if url else {}
    source |= {"vcs_info": {"commit_id": commit}} if commit else {}
    assert action_after_init() == action


@pytest.mark.slow
def test_a_clone_gives_its_commit_once_that_is_pushed(source, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        return subprocess.check_output(["git", "-C", clone, *identity, *arguments], text=True)

    (clone := tmp_path / "my clone").mkdir()
    source |= {"url": clone.as_uri(), "dir_info": {}}
    assert action_after_init() == PLACEHOLDER
    git("init", "-q"), git("commit", "-q", "--allow-empty", "-m", "Start")
    git("remote", "add", "origin", "git@github.com:acme/triage.git")
    assert action_after_init() == PLACEHOLDER
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert action_after_init() == f"acme/triage@{git('rev-parse', 'HEAD').strip()}"


def test_it_writes_at_the_top_of_the_repository(monkeypatch, tmp_path):
    Path(".git").mkdir(), Path("src/deep").mkdir(parents=True)
    monkeypatch.chdir("src/deep")
    assert str(tmp_path / FILE) in run("init").stdout
    assert (tmp_path / FILE).exists()


@pytest.mark.parametrize("existing", [FILE, FILE.with_suffix(".yaml"), Path(".github")])
def test_it_overwrites_nothing(existing):
    existing.parent.mkdir(parents=True, exist_ok=True)
    existing.write_text("mine")
    result = run("init")
    assert (result.exit_code, existing.read_text()) == (2, "mine")
    assert str(existing) in result.stderr
