"""Linters, formatters and type checkers."""

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries


@pytest.mark.parametrize(
    ("name", "cause", "headline"),
    [
        ("ruff", "lint", "F401 [*] `sys` imported but unused"),
        ("ruff_concise", "lint", "app.py:1:8: F401"),
        ("ruff_github", "lint", "app.py:1:8: F401"),
        ("ruff_format", "lint", "File would be reformatted"),
        ("ruff_syntax", "lint", "invalid-syntax: Expected a parameter"),
        ("mypy", "lint", "app.py:3: error: Incompatible types"),
        ("flake8", "lint", "app.py:1:1: F401"),
        ("pylint", "lint", "app.py:1:0: C0114"),
        ("black", "lint", "would reformat app.py"),
        ("black_syntax", "lint", "error: cannot parse: syn.py"),
        ("isort", "lint", "Imports are incorrectly sorted"),
        ("eslint", "lint", "'unused' is assigned a value but never used"),
        ("prettier", "lint", "Code style issues found"),
        ("rustfmt", "lint", "Diff in"),
        ("precommit", "lint", "app.py:1:1: F401"),
        ("precommit_unknown", "lint", "no-sys..."),
    ],
)
def test_the_first_finding_is_the_headline(name, cause, headline):
    [(test, verdict, line)] = summaries(read(sample(name)))

    assert (test, verdict) == (None, f"real/{cause}")
    assert headline in line


def test_findings_in_a_green_step_are_advice():
    assert read(sample("flake8") + sample("eslint"), exit_code=0).outcome == "passed"
