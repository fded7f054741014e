import json
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.past import ERROR, START, TEST, green, red
from tests.support import diagnose_log, run
from triage.analysis.quarantine import parse_quarantine

TODAY = datetime.now(UTC).date()
# `add` looks back from the present, so these tests count their days from ten days ago.
RECENT = (datetime.now(UTC) - START).days - 10
COMMENTED = """\
# Ask the team first.
tests:
# About a.
- test: a.py::a  # Since May.
  reason: "slow disk"  # See the issue.
  until: 2999-01-01

# About b.
- test: b.py::b
  reason: race
  until: 2020-01-01
# The end.
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TRIAGE_DB", raising=False)
    return tmp_path / ".github/quarantine.yml"


def entries(file):
    return parse_quarantine(file.read_text()).entries


def covers(file, error, test=TEST):
    (diagnosis,) = diagnose_log(red({test: error})).failures
    return parse_quarantine(file.read_text()).covering(diagnosis, TODAY) is not None


def test_an_entry_without_history_covers_any_failure_for_30_days(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    result = run("quarantine", "add", TEST, "--reason", "no: #12", "--owner", "@ann")
    assert "covers any failure" in result.stdout
    (entry,) = entries(file)
    assert (entry.reason, entry.owner) == ("no: #12", "@ann")
    assert entry.until == TODAY + timedelta(days=30)
    assert not entry.has_expired(entry.until) and entry.has_expired(entry.until + timedelta(1))
    assert covers(file, "KeyError: 1") and covers(file, ERROR, f"{TEST}[cpu]")
    for other in (f"{TEST}_all", f"other/{TEST}", "test_io.py::test_load"):
        assert not covers(file, ERROR, other)
    assert run("quarantine", "remove", TEST).exit_code == 0
    assert entries(file) == ()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edits_keep_comments_and_layout(file, newline):
    file.write_bytes(COMMENTED.replace("\n", newline).encode())
    run("quarantine", "add", "c.py::c", "--reason", "new")
    run("quarantine", "remove", "c.py::c")
    assert file.read_bytes().decode() == COMMENTED.replace("\n", newline)
    run("quarantine", "add", "a.py::a", "--reason", "disk", "--until", "2999-02-02")
    assert entries(file)[0].until == date(2999, 2, 2)
    assert "# Since May." in file.read_text() and "# See the issue." in file.read_text()
    run("quarantine", "remove", "a.py::a")
    assert "# About b.\n- test: b.py::b" in file.read_text()
    run("quarantine", "remove", "b.py::b")
    run("quarantine", "add", "d.py::d", "--reason", "new")
    assert [each.test for each in entries(file)] == ["d.py::d"]
    assert "# Ask the team first." in file.read_text() and "# The end." in file.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "tests: [{test: a, reason: r, until: 2999-01-01}]",
        "# Top.\n---\ntests:\n   -\n     test: a\n     reason: |\n       r\n     until: 2999-01-01",
    ],
)
def test_other_layouts_can_be_edited(file, text):
    file.write_text(text)
    run("quarantine", "add", "b", "--reason", "yes")
    run("quarantine", "remove", "a")
    assert [(each.test, each.reason) for each in entries(file)] == [("b", "yes")]
    assert file.read_text().count("#") == text.count("#")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("- a", "expected only `tests:`"),
        ("tests: [a]", "entry 1: expected the fields"),
        ("tests: [{test: a, reason: r}]", "`until` is missing"),
        ("tests: [{test: a, reason: r, until: 01/02/2999}]", "not a date such as"),
        ("tests: [{test: a, reason: r, until: 2999-01-01, failure: x}]", "no field `failure`"),
        ("tests: [{test: a, reason: r, until: 2999-01-01, failures: []}]", "must list a failure"),
        ("tests: [", "not valid YAML"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(file, text, said):
    file.write_text(text)
    result = run("quarantine", "add", "b", "--reason", "r")
    assert (result.exit_code, file.read_text()) == (2, text)
    assert said in result.stderr


def test_wrong_usage_writes_nothing(file):
    for arguments, said in (
        (("add", TEST), "--reason"),
        (("add", "--reason", "r"), "TEST or --suggested"),
        (("add", "--suggested"), "needs --db"),
        (("add", TEST, "--reason", "r", "--until", "2020-01-01"), "in the past"),
        (("--db", "x", "add", TEST, "--reason", "r"), "after `add`"),
        (("remove", TEST), "no entry"),
        ((), "--db"),
    ):
        result = run("quarantine", *arguments)
        assert result.exit_code == 2 and said in result.stderr
    assert not file.exists()


def test_history_limits_an_entry_to_the_known_failure(file, past, db):
    past.flake("a", RECENT)
    past.add(red({TEST: "KeyError: 'axis'"}), "b", RECENT + 1, pr=3)
    result = run("quarantine", "add", TEST, "--reason", "r", "--db", db)
    assert f"Covers: {ERROR}" in result.stdout
    # Renewing it without the history must not widen it.
    run("quarantine", "add", TEST, "--reason", "again")
    assert covers(file, ERROR) and not covers(file, "KeyError: 'axis'")
    assert "any failure" in run("quarantine", "add", "x", "--reason", "r", "--db", db).stdout


def test_the_end_of_a_name_is_refused_because_it_would_cover_nothing(file, past, db):
    past.flake("a", RECENT)
    result = run("quarantine", "add", TEST.rpartition("::")[2], "--reason", "r", "--db", db)
    assert result.exit_code == 2 and f"Did you mean {TEST}?" in result.stderr
    assert not file.exists()


def test_suggested_takes_proven_and_intermittent_tests_but_no_broken_one(file, past, db):
    comes_and_goes, broken = "tests/test_net.py::test_get", "tests/test_net.py::test_put"
    past.flake("a", RECENT)
    past.flake("b", RECENT + 1)
    for n in range(8):
        failed = {comes_and_goes: ERROR} if n in (1, 3) else {broken: ERROR} if n > 4 else {}
        past.add(red(failed), f"c{n}", RECENT + 2 + n / 2, name="net")
    run("quarantine", "add", "--suggested", "--db", db)
    assert [each.test for each in entries(file)] == [TEST, comes_and_goes]
    assert covers(file, ERROR, comes_and_goes) and not covers(file, "KeyError: 1", comes_and_goes)
    assert "Nothing to add" in run("quarantine", "add", "--suggested", "--db", db).stdout


def test_the_export_needs_no_database(file):
    file.write_text(COMMENTED)
    assert run("quarantine", "--format", "pytest").stdout == "--deselect=a.py::a\n"


def test_the_export_has_the_entries_in_force(file, past, db):
    file.write_text(COMMENTED)
    past.flake("a", RECENT)
    past.flake("b", RECENT + 1)
    past.add(green(["a.py::a[1]"]), "c", RECENT + 2)
    listed = json.loads(run("quarantine", "--db", db).stdout)["tests"]
    assert [(each["test"], each.get("reason")) for each in listed] == [
        ("a.py::a", "slow disk"),
        (TEST, None),
    ]
    assert "a.py::a\n" in run("quarantine", "--db", db, "--format", "pytest").stdout
    past.add(green(["a.py::a[1]", "a.py::a_b"]), "d", RECENT + 3)
    assert "also deselect a.py::a_b" in run("quarantine", "--db", db, "--format", "pytest").stderr
