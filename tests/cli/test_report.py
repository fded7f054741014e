import json
from pathlib import Path

import pytest

from tests.past import TEST, Past, green, red
from tests.support import run

MARKUP = "tests/test_ui.py::test_page[<b>@octocat|=1é</b>]"


@pytest.fixture
def file(tmp_path):
    with Past(str(tmp_path / "triage.db")) as past:
        past.flake("a", 8.5, duration=1800)
        past.flake("b", 9, red({MARKUP: "ValueError: <i>bad</i>"}))
    return tmp_path / "triage.db"


def report(file, *options):
    return run("report", "--db", file, "--until", "2026-03-14", *options)


def test_markdown_is_the_default(file):
    result = report(file)
    assert result.exit_code == 0
    assert result.stdout.startswith("# Weekly CI report: 2026-03-08 to 2026-03-14\n")
    assert f"| `{TEST}` | **proven** by a re-run | 30 min, 0 PRs |" in result.stdout


@pytest.mark.parametrize(
    ("ending", "shown"),
    [
        ("md", f"`{MARKUP}`"),
        ("HTML", "test_page[&lt;b&gt;@octocat|=1é&lt;/b&gt;]"),
        ("json", json.dumps(MARKUP)),
        ("csv", f"flaky,{MARKUP},new,"),
    ],
)
def test_the_ending_of_out_chooses_the_format(file, ending, shown):
    out = file.with_name(f"report.{ending}")
    assert report(file, "--out", out).stdout == ""
    assert shown in out.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("until", "end"),
    [
        ("2026-03-14", "2026-03-15T00:00:00+09:00"),
        ("2026-03-14T06:00", "2026-03-14T06:00:00+09:00"),
        ("2026-03-14T06:00:00Z", "2026-03-14T15:00:00+09:00"),
    ],
)
def test_until_is_read_in_the_zone(file, until, end):
    result = report(file, "--until", until, "--timezone", "Asia/Tokyo", "--format", "json")
    assert json.loads(result.stdout)["week"]["end"] == end


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_owners_from_a_file(file, encoding):
    owners = file.with_name("CODEOWNERS")
    owners.write_text("/tests/test_io.py @acme/io\n", encoding)
    assert "`@acme/io`" in report(file, "--codeowners", owners).stdout


@pytest.mark.parametrize("form", ["markdown", "html", "json", "csv"])
@pytest.mark.parametrize("until", ["2026-03-21", "2027-01-01"])
def test_an_empty_week_says_so(file, form, until):
    result = report(file, "--until", until, "--format", form)
    assert (result.exit_code, "No jobs were recorded this week." in result.stdout) == (0, True)


def test_several_repositories_need_a_choice(file):
    with Past(str(file)) as past:
        past.add(green(), "a", 9, repo="acme/tools")
    assert "--repo: acme/models, acme/tools" in report(file).stderr
    assert "No job was red, out of 1." in report(file, "--repo", "acme/tools").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--until", "last week"], "is not a time"),
        (["--until", "9999-12-31"], "is not a time"),
        (["--until", "0001-01-01T00:00"], "cannot end in the year 1"),
        (["--timezone", "Mars/Olympus"], "is not a time zone"),
        (["--timezone", "Europe"], "is not a time zone"),
        (["--repo", "acme/none"], "acme/none"),
        (["--codeowners", "missing"], "cannot read the owners in missing"),
        (["--out", "missing/report.md"], "cannot write the report"),
        (["--out", "triage.db"], "is the database"),
        (["--db", "missing.db"], "missing.db"),
    ],
)
def test_bad_input_is_named(file, monkeypatch, options, cause):
    monkeypatch.chdir(file.parent)
    result = report(file, *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert not Path("missing.db").exists()
