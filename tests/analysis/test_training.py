import json
import zipfile

import pytest

from tests.past import died, green, red
from tests.support import diagnose_log, rules
from triage.analysis.training import example_of, examples_from_labels
from triage.core.failure import InputError


@pytest.fixture
def read_labels(tmp_path):
    (tmp_path / "logs").mkdir()
    for name in "abc":
        (tmp_path / "logs" / f"{name}.log").write_text(died(f"RuntimeError: fault {name * 3}"))

    def read(*lines, encoding="utf-8"):
        lines = [line if isinstance(line, str) else json.dumps(line) for line in lines]
        (tmp_path / "labels.jsonl").write_text("\r\n".join(lines), encoding=encoding)
        return examples_from_labels(tmp_path / "labels.jsonl", rules())

    return read


def label(name, verdict="real", **more):
    return {"file": f"logs/{name}.log", "verdict": verdict, **more}


def test_an_infra_example_takes_the_rules_cause():
    job = diagnose_log(died())
    assert [example_of(job, each).cause for each in ("infra", "flaky")] == ["oom", None]
    assert example_of(diagnose_log(red()), "infra").cause is None


def test_an_example_is_the_failure_and_not_the_rest_of_the_log():
    text = example_of(diagnose_log(red(installed="numpy-2.1")), "real").text
    assert "TimeoutError: no answer" in text
    assert "tests/test_io.py::test_load" in text
    assert "numpy" not in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_keep_their_order_and_count_once(read_labels, encoding):
    windows = {"file": "logs\\a.log", "verdict": " Flaky"}
    found = read_labels("# note", label("b"), "", windows, label("b"), encoding=encoding)
    assert (found.faults, [each.verdict for each in found.examples]) == ({}, ["real", "flaky"])
    assert "fault bbb" in found.examples[0].text


def test_times_decide_the_order(read_labels):
    found = read_labels(
        label("a", "real", time="2026-01-02T00:30:00"),
        label("b", "flaky", time="2026-01-02T01:00:00+02:00"),
        label("c", "infra"),
    )
    assert [each.verdict for each in found.examples] == ["flaky", "real"]
    assert found.faults == {3: "has no `time`, though other lines do"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{broken", "not a JSON object"),
        ("7", "not a JSON object"),
        ({"verdict": "real"}, "needs a `file`"),
        ({"file": "a\0b", "verdict": "real"}, "needs a `file`"),
        (label("b", "passed"), 'must be real, infra or flaky, not "passed"'),
        (label("b", time=5), "ISO 8601"),
        (label("none"), "no such file"),
        (label("a", "flaky"), "line 1 calls the same log real"),
    ],
)
def test_a_bad_line_is_named_and_the_others_are_read(read_labels, line, message):
    found = read_labels(label("a"), line, label("c"))
    assert (list(found.faults), len(found.examples)) == ([2], 2)
    assert message in found.faults[2]


def test_a_log_must_hold_one_failed_job(read_labels, tmp_path):
    (tmp_path / "logs/a.log").write_text(green())
    (tmp_path / "logs/b.log").write_text("")
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("0_one.txt", red())
        archive.writestr("1_two.txt", died())
    found = read_labels(label("a"), label("b"), {"file": "run.zip", "verdict": "real"})
    assert (found.examples, found.skipped) == ([], {1: "a.log shows no failure of its own"})
    assert "empty" in found.faults[2]
    assert "holds 2 failed jobs" in found.faults[3]


def test_a_file_that_is_no_labels_file(read_labels, tmp_path):
    with pytest.raises(InputError, match="one object a line"):
        read_labels([label("a")])
    with pytest.raises(InputError, match="No such file"):
        examples_from_labels(tmp_path / "none", rules())
