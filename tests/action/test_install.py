"""How the action installs itself: privately, once, and whatever the job has set."""

import re
import sys
import tomllib

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.action.python import ROOT, requirements, with_dependencies
from tests.action.runner import ACTION, Runner
from tests.past import green

pytestmark = pytest.mark.slow


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def use(runner, **inputs):
    runner.write("passed.log", green())
    result = runner.use(paths="passed.log", **inputs)
    assert result.verdict == "passed", result.log
    return result


def test_it_installs_once_for_a_job_and_later_jobs_use_the_cache(runner):
    use(runner), use(runner)
    runner.new_job()
    use(runner)
    [(venv, folder, arguments, settings)] = runner.pip_calls
    assert venv.startswith(f"{runner.temp}/ci-triage-")
    assert (folder, arguments[-2:]) == (str(ROOT), ["-r", "action/paths.txt"])
    assert settings["PIP_CONSTRAINT"] == "constraints.txt"


def test_the_cache_is_saved_although_the_verdict_fails_the_step(runner):
    assert runner.use(paths="missing.log", fail_on="real").status == 2
    assert len(list(runner.cache.iterdir())) == 1


def test_without_the_cache_it_is_neither_written_nor_read(runner):
    use(runner, cache="false")
    assert not runner.cache.exists()
    for cache in ("true", "false"):
        runner.new_job()
        use(runner, cache=cache)
    assert len(runner.pip_calls) == 3


def test_a_cached_environment_that_does_not_start_is_made_again(runner):
    use(runner)
    next(runner.cache.glob("*/bin/python")).unlink()
    runner.new_job()
    use(runner)
    assert len(runner.pip_calls) == 2


def test_python_finds_its_library_in_a_container(runner):
    runner.is_in_container = True
    runner.variables["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64"
    use(runner)
    assert runner.use(paths="passed.log", python=str(runner.python)).status == 2


def test_of_the_jobs_settings_for_pip_only_the_source_of_packages_is_kept(runner):
    kept = {"PIP_INDEX_URL": "http://127.0.0.1:9/simple", "PIP_CLIENT_CERT": "client.pem"}
    dropped = {"PIP_REQUIRE_HASHES": "1", "PIP_USER": "1", "PIP_TARGET": "x", "PIP_NO_DEPS": "1"}
    runner.variables = kept | dropped | {"PIP_CONSTRAINT": "/etc/pip/constraint.txt"}
    use(runner)
    [(*_, settings)] = runner.pip_calls
    assert settings.items() >= (kept | {"PIP_CONSTRAINT": "constraints.txt"}).items()
    assert not settings.keys() & dropped.keys()


def test_a_failed_install_names_the_systems_and_is_not_cached(runner):
    runner.variables["PIP_NO_INDEX"] = "1"
    result = runner.use(paths="passed.log")
    assert (result.status, runner.cache.exists()) == (2, False)
    assert re.search("^::error.*not Alpine", result.log, re.MULTILINE)


def test_the_actions_that_it_uses_are_pinned_to_commits():
    used = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]
    assert used and all(re.fullmatch(r"actions/[\w/-]+@[0-9a-f]{40}", each) for each in used)


def test_the_libraries_are_the_projects_own_and_have_pinned_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    names = requirements("bot.txt")
    assert set(names) <= {Requirement(each).name for each in project["dependencies"]}
    pinned = re.findall(r"^[\w.-]+(?===)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    needed = {canonicalize_name(each.name) for each in with_dependencies(names)}
    assert needed <= set(map(canonicalize_name, pinned))


@pytest.mark.parametrize(
    ("mode", "programs", "never_reached"),
    [
        # Progress is shown only on a terminal, and only other commands look for a database.
        ("paths", ["action"], {"rich", "alembic", "sqlalchemy", "dotenv"}),
        ("bot", ["run", "action_database"], {"rich"}),
    ],
)
def test_a_mode_installs_all_that_it_may_import(mode, programs, never_reached):
    graph = grimp.build_graph(
        "triage",
        "classifiers",
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )
    imported = {m for each in programs for m in graph.find_upstream_modules(f"triage.cli.{each}")}
    installed = with_dependencies(requirements(f"{mode}.txt"))
    provided = {file.parts[0].partition(".")[0] for each in installed for file in each.files}
    missing = {module.partition(".")[0] for module in imported} - provided - sys.stdlib_module_names
    assert missing == never_reached | {"triage", "classifiers"}
