import pytest

from tests.support import run

pytestmark = pytest.mark.slow

RELATED = "`models/attention.py:112`, which this PR changes"
CULPRIT = "Likely culprit: `5be7a90` `Read export options from the config` (PR `#93`)"
INTERMITTENT = "tests/e2e/test_workers.py::test_drains_queue_on_shutdown"


def test_it_shows_each_kind_of_failure_and_writes_the_samples(tmp_path):
    shown = run("demo", "--out", tmp_path).stdout
    assert shown.startswith("This is sample data")
    assert "1 real failure needs your attention; 1 failure is probably not caused" in shown
    assert "others: 1 already broken, 1 infra, 1 flaky." in shown
    for text in "5 of 26 runs", RELATED.replace("`", ""), CULPRIT.replace("`", ""):
        assert text in shown
    for name, texts in {
        "comment.md": ["1 new failure needs", RELATED, f"not this change: `{INTERMITTENT}`"],
        "issues.md": ["Broken on main: test_dynamic_batch", CULPRIT],
        "report.html": ["test_streams_tokens", "5 of 26 runs", "Likely culprit: 5be7a90"],
    }.items():
        assert str(tmp_path / name) in shown
        written = (tmp_path / name).read_text()
        assert [text for text in texts if text not in written] == []
    assert shown.endswith(f" dashboard --db {tmp_path / 'demo.db'}\n")
    assert "is red since" in run("status", "--db", tmp_path / "demo.db").stdout
