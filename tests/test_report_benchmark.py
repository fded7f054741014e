import pytest

from benchmarks import report
from tests.support import run


@pytest.mark.slow
def test_commands_can_read_the_generated_history(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "JOBS_PER_RUN", 4)
    report.fill(db := str(tmp_path / "triage.db"), 12_000, 100, shares_sets=True)
    result = run("clusters", "--db", db)
    assert (result.exit_code, "is not close" in result.output) == (0, True)
