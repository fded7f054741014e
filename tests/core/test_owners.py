import pytest

from triage.core.failure import Failure
from triage.core.owners import Owners


def owners(text, path="tests/test_io.py"):
    return Owners(text).of(Failure("KeyError: 'x'", test=f"{path}::test_load"))


@pytest.mark.parametrize(
    "line",
    [
        "docs/[api @acme/docs",
        "tests/[z-a].py @acme/docs",
        "tests/[] @acme/docs",
        "*.p[xy] @acme/docs",
        "!tests/ @acme/docs",
        "[Tests] @acme/docs",
        "/tests/ acme/docs",
        "/tests/ @acme/docs, @ada",
        "/tests/ @ acme/docs",
        "<<<<<<< HEAD",
        "  # /tests/ @acme/docs",
        "# Moved\u2028/tests/ @acme/docs",
    ],
)
def test_a_line_that_github_skips_changes_nothing(line):
    assert owners(f"* @acme/core\n{line}\n") == ["@acme/core"]
    assert owners(f"{line}\n* @acme/core\n") == ["@acme/core"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", ""])
@pytest.mark.parametrize("comment", [" # was @old", "\t#@old", "# ask old@example.com", " # [x"])
def test_a_comment_names_no_owner(comment, end):
    text = f"\ufeff* @all{end or chr(10)}/tests/ @acme/core ada@example.com{comment}{end}"
    assert owners(text) == ["@acme/core", "ada@example.com"]


def test_a_pattern_without_owners_takes_them_away():
    assert owners("* @acme/core\n/tests/ # @old has left\n") == []


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("/c#/", "c#/test_io.py"),
        (r"/app/\[id\]/", "app/[id]/test_io.py"),
        (r"/my\ tests/", "my tests/test_io.py"),
    ],
)
def test_special_characters_in_a_path(pattern, path):
    assert owners(f"* @all\n{pattern} @acme/core\n", path) == ["@acme/core"]
