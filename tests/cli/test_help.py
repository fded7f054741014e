import subprocess
import sys

import click
import pytest
from click.shell_completion import ShellComplete

from tests.support import run
from triage.cli import app


def completions(*words):
    found = ShellComplete(app, {}, "triage", "").get_completions(list(words[:-1]), words[-1])
    return [each.value if each.type == "plain" else f"<{each.type}>" for each in found]


def test_help_lists_each_command_on_one_line_under_its_task():
    tasks = run("--help").stdout.split("\n\n")[3:-1]
    assert tasks[0].startswith("Explain a failure:\n  classify ")
    listed = [line.split()[0] for task in tasks for line in task.splitlines()[1:]]
    assert listed == app.list_commands(click.Context(app))


@pytest.mark.slow
def test_help_imports_no_command():
    program = (
        "import sys; from triage.cli import app; app(['--help'], standalone_mode=False);"
        "print(*(name for name in sys.modules if name.startswith('triage.cli.')))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines()[-1] == "triage.cli.output"


def test_commands_options_choices_and_files_are_completed():
    assert completions("recl") == ["reclassify"]
    assert completions("clusters", "--si") == ["--since"]
    assert completions("classify", "--fail-on", "f") == ["flaky"]
    for words in (["classify"], ["ingest", "--rules"], ["status", "--db"], ["check", "--db"]):
        assert completions(*words, "a") == ["<file>"]
