from tests.past import REPO, TEST, Past, green, red
from triage.history.lookup import ClusterOrTest
from triage.history.refresh import refresh_verdicts
from triage.render.suspects import suspect_lines
from triage.views.failure_history import failure_history


def last_break(past):
    [repo] = refresh_verdicts(past, REPO)
    with past.reading() as connection:
        return failure_history(connection, ClusterOrTest(repo, TEST, is_cluster=False)).suspects


def test_without_commits_the_related_files_of_the_range_are_shown(db):
    with Past(db) as past:
        past.add(green([TEST]), "aaa", 1, changed_files=("src/io.py",))
        past.add(green(), "bbb", 2, name="lint", changed_files=("tests/test_io.py", "setup.md"))
        past.add(green(), "ppp", 2.5, pr=7, changed_files=("lib/io.py",))
        past.add(red(), "ccc", 3, changed_files=("server.py",))
        past.add(red(), "ddd", 4, changed_files=("io.py",))
        assert suspect_lines(last_break(past)) == [
            "last passed at aaa, first failed at ccc",
            "Related files that changed: tests/test_io.py.",
        ]


def test_with_no_new_commit_a_package_may_be_the_cause(db):
    with Past(db) as past:
        past.add(green([TEST], "torch-2.8.0"), "aaa", 1, run="1", event="schedule")
        past.add(red(installed="torch-2.9.0"), "aaa", 2, run="2", event="schedule")
        assert suspect_lines(last_break(past)) == [
            "passed and then failed at aaa, so the code did not change",
            "With no new commit, the cause may be the update of torch to 2.9.0.",
        ]


def test_a_failure_of_a_pull_request_is_no_break(db):
    with Past(db) as past:
        past.add(green([TEST]), "aaa", 1, pr=7)
        past.add(red(), "bbb", 2, pr=7)
        assert last_break(past) is None
