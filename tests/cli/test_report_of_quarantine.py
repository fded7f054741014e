import json

from tests.past import ERROR, at, red
from tests.support import run

NAMES = ("fixed", "often", "recent", "broken", "unseen")


def test_it_lists_expired_always_failing_and_removable_entries(past, db, tmp_path, monkeypatch):
    failing = {"fixed": {1}, "often": {1, 9, 15}, "recent": {1}, "broken": {17, 18, 19}}
    for day in range(20):
        failed = {f"t.py::{name}": ERROR for name, days in failing.items() if day in days}
        passed = [f"t.py::{name}" for name, days in failing.items() if day not in days]
        past.add(red(failed, passed), f"c{day}", day)
    past.add(red({"t.py::recent": ERROR}), "p", 16.5, pr=7)
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".github").mkdir()
    until = dict.fromkeys(NAMES, "2999-01-01") | {"unseen": "2026-03-02"}
    entries = (f"- {{test: 't.py::{n}', reason: <b>, until: {until[n]}}}\n" for n in NAMES)
    (tmp_path / ".github/quarantine.yml").write_text("tests:\n" + "".join(entries))

    def report(kind):
        return run("report", "--db", db, "--until", at(20).isoformat(), "--format", kind).stdout

    review = json.loads(report("json"))["quarantine"]
    assert review.pop("error") is None
    assert {name: [(e["test"], e["passes"]) for e in each] for name, each in review.items()} == {
        "expired": [("t.py::unseen", 0)],
        "always_failing": [("t.py::broken", 0)],
        "removable": [("t.py::fixed", 18)],
    }
    assert "quarantine,t.py::fixed,removable,18" in report("csv")
    for text, reason in ((report("markdown"), "`<b>`"), (report("html"), "&lt;b&gt;")):
        assert "Quarantine has expired" in text and "unseen" in text and reason in text
    (tmp_path / ".github/quarantine.yml").write_text("tests: [a]")
    assert "entry 1: expected the fields" in report("markdown")
