import pytest

from triage.core.context import ANY_FILE
from triage.github.commits import fetch_range

pytestmark = pytest.mark.slow


def fetch(client, last_pass, first_failure, stored=()):
    return fetch_range(client, last_pass, first_failure, {each.sha: each for each in stored}.get)


def test_squashed_merged_and_pushed_commits(gh, repo, client):
    green = repo.commit()
    repo.commit(files=["a.py"], message="Squash it (#41)\n\nWhy.", author="ann")
    pull = repo.open_pr("bob", ["b.py"], title="Merge it")
    pull.push(["c.py"])
    pull.merge()
    red = repo.commit(files=["d.py"], message="Push\x1b it", author="No Account")

    found = fetch(client, green, red)
    assert (found.status, found.total) == ("listed", 3)
    assert [(each.title, each.pr, each.author, each.files) for each in found.commits] == [
        ("Squash it", 41, "ann", ("a.py",)),
        ("Merge it", pull.number, "bob", ("b.py", "c.py")),
        ("Push it", None, "No Account", ("d.py",)),
    ]
    assert len(gh.requests) == 1 + 3 + 2

    gh.requests.clear()
    assert fetch(client, green, red, found.commits) == found
    assert len(gh.requests) == 1


def test_a_branch_that_was_moved_to_a_merge_of_itself(repo, client):
    repo.commit("topic", ["mine.py"], message="Mine")
    green = repo.commit(files=["passed.py"])
    parents = [repo.branches["topic"], repo.commits[green]]
    merge = repo.new_commit(parents, {"passed.py": b""}, "Merge main")
    assert [each.title for each in fetch(client, green, merge.sha).commits] == ["Mine"]


@pytest.mark.parametrize("length", [26, 260])
def test_a_long_range_costs_one_request(gh, repo, client, length):
    green, *_, red = (repo.commit() for _ in range(length + 1))
    found = fetch(client, green, red)
    assert (found.status, found.total, found.commits) == ("too-long", length, ())
    assert len(gh.requests) == 1


def test_only_one_page_of_files_is_read(gh, repo, client):
    green, red = repo.commit(), repo.commit(files=[f"{number}.py" for number in range(700)])
    [commit] = fetch(client, green, red).commits
    assert (len(commit.files), commit.files[-1], len(gh.requests)) == (301, ANY_FILE, 3)


def test_force_pushes(repo, client):
    base, green = repo.commit(), repo.commit()
    repo.force_push(base)
    diverged, unrelated = repo.commit(), repo.new_commit([], {}, "Start again").sha
    for ends in (green, diverged), (green, base), (green, unrelated), ("0" * 40, diverged):
        assert fetch(client, *ends).status == "force-pushed"
