import json
import os
import subprocess
import sys

import pytest

from tests.past import REPO, Past, at, green, red
from tests.support import github_log, run, step

SUITE = """
import os, pytest

def flake():
    assert not os.environ.get("UNLUCKY"), "no answer"

@pytest.mark.parametrize("text", ["a b", "it's \\"so\\"", "$(touch x); *", "x - y::z", "é#", "ok"])
def test_odd(text):
    if text != "ok":
        flake()

class TestCache:
    def test_load(self):
        flake()

def test_save():
    flake()

def test_save_all():
    pass
"""


def export(db, *options):
    return run("quarantine", "--db", db, "--until", at(5).isoformat(), *options)


@pytest.fixture
def db(tmp_path):
    return str(tmp_path / "triage.db")


@pytest.mark.slow
def test_real_pytest_leaves_out_the_flakes_and_nothing_else(tmp_path, past, db):
    def pytest_(*arguments, **variables):
        command = [sys.executable, "-m", "pytest", "-v", "--color=no", *arguments]
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""} | variables
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout

    (tmp_path / "test_suite.py").write_text(SUITE, encoding="utf-8")
    log = github_log(step("pytest", pytest_(UNLUCKY="1"), 1))
    past.flake("a", 1, log)
    past.flake("b", 2, log)
    result = export(db, "--format", "pytest")
    assert "test_save is not listed: pytest would also deselect test_suite.py" in result.stderr
    (tmp_path / "flakes.txt").write_text(result.stdout, encoding="utf-8")
    ran = [line.split()[0] for line in pytest_("@flakes.txt").splitlines() if " PASSED" in line]
    names = ["test_odd[ok]", "test_save", "test_save_all"]
    assert ran == [f"test_suite.py::{name}" for name in names]


def test_each_runner_gets_its_own_tests(past, db):
    lines = [
        f"[ RUN      ] {test}\nq.cc:9: Failure\nValue of: done\n[  FAILED  ] {test} (1 ms)"
        for test in ("Queue.Drains", "Sizes/Pool.Grows/0")
    ]
    for day in (1, 2):
        past.flake(f"c{day}", day)
        past.flake(f"c{day}", day, github_log(step("./t", "\n".join(lines), 1)), name="native")
    assert export(db, "--format", "gtest").stdout == "-Queue.Drains:Sizes/Pool.Grows/0\n"
    assert export(db, "--format", "pytest").stdout == "--deselect=tests/test_io.py::test_load\n"
    data = json.loads(export(db).stdout)
    assert (data["repo"], len(data["tests"])) == (REPO, 3)
    assert data["tests"][0] | {"clusters": None} == {
        "test": "Queue.Drains",
        "commits": 2,
        "last_seen": "2026-03-03T00:01:00+00:00",
        "clusters": None,
        "jobs": ["native"],
    }


def test_without_flakes_everything_runs(past, db):
    past.add(red(), "a", 1)
    assert export(db, "--format", "gtest").stdout == "*\n"
    assert export(db, "--format", "pytest").stdout == ""
    assert json.loads(export(db).stdout)["tests"] == []


def test_the_repository_must_be_clear(db):
    assert "no such database" in export(db).stderr
    with Past(db) as past:
        assert "no jobs yet" in export(db).stderr
        past.add(green(), "a", 1)
        past.add(green(), "a", 1, repo="acme/site")
    result = export(db)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--repo: acme/models, acme/site" in result.stderr
