from pathlib import Path

import pytest
import yaml

from triage.core.context import Repository
from triage.core.failure import InputError
from triage.core.settings import Settings, parse_settings
from triage.core.text import decode_text

FILE = "# Für später\nissues:\n  per_day: 2\nignore_jobs: docs [nightly]*\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_as_editors_save_it(encoding, newline):
    settings = parse_settings(decode_text(FILE.replace("\n", newline).encode(encoding)))
    assert settings.issues.per_day == 2
    assert settings.ignores("Docs [nightly] (3.12)")
    assert not settings.ignores("docs n")


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "issues:\nreport:\n"])
def test_an_empty_file_means_the_defaults(text):
    assert parse_settings(text).model_dump() == Settings().model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- comment", "expected settings such as"),
        ("issues: {perday: 3}", "there is no setting `issues.perday`"),
        ("issues: {per_day: many}", "`issues.per_day`: Input should be a valid integer"),
        ("issues: 3", "must be true, false or a group"),
        ("watch: [1.10]", "put quotes around it"),
        ("report: {timezone: ../../etc/passwd}", "expected a time zone"),
        ("comment: true\n\tissues: false", "not valid YAML on line 2"),
        ("rules: [{id: a, cause: network, patterns: ['(']}]", "rule a: .* is not valid RE2"),
    ],
)
def test_a_bad_file_names_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        parse_settings(text)


@pytest.mark.parametrize(
    ("branch", "event", "by_default", "with_manual_runs"),
    [
        ("main", "push", True, True),
        ("release/2.1", "push", True, True),
        ("topic", "push", False, False),
        ("topic", "schedule", True, True),
        ("topic", "workflow_dispatch", False, True),
        ("main", "issue_comment", False, False),
    ],
)
def test_what_is_watched(branch, event, by_default, with_manual_runs):
    repo = Repository(1, "a/b")
    assert Settings().watches(repo, branch, event) == by_default
    assert Settings(watch_manual_runs=True).watches(repo, branch, event) == with_manual_runs


def test_the_manual_shows_the_defaults():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    shown = page.split("```yaml\n")[1].partition("```")[0]
    assert yaml.safe_load(shown) == Settings().model_dump(mode="json")
