import pytest

from tests.support import run

pytestmark = pytest.mark.slow


def test_it_shows_each_kind_of_failure_and_writes_the_samples(tmp_path):
    shown = run("demo", "--out", tmp_path).stdout
    assert shown.startswith("This is sample data")
    assert (
        "1 real failure needs your attention; others: 1 already broken, 1 infra, 1 flaky." in shown
    )
    for name, text in {
        "comment.md": "1 new failure needs your attention; 3 others are not caused by this PR",
        "issues.md": "Broken on main: test_dynamic_batch",
        "report.html": "test_streams_tokens",
    }.items():
        assert str(tmp_path / name) in shown
        assert text in (tmp_path / name).read_text()
