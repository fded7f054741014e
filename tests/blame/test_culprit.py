import pytest

from triage.blame.culprit import common_suspects, find_suspects
from triage.core.commits import BranchCommit, CommitRange
from triage.core.context import ANY_FILE
from triage.core.failure import Failure, Frame
from triage.environment.difference import VersionChange
from triage.render.suspects import conclusion

TORCH = VersionChange("torch", "2.8.0", "2.9.0")
RELATED, OTHER = "models/attention.py", "server/routes.py"


def suspects(*files, package=None, raised_in=RELATED):
    """Each of `files` is changed by a commit of its own, whose SHA is its place in the range."""
    commits = tuple(
        BranchCommit(str(place), "Change", 40 + place, "ann", (file,))
        for place, file in enumerate(files)
    )
    failure = Failure("KeyError", test="tests/test_io.py::test_a", frames=(Frame(raised_in, "f"),))
    return find_suspects(CommitRange("a", "b", "listed", len(commits), commits), failure, package)


@pytest.mark.parametrize(
    ("files", "package", "culprit", "words"),
    [
        ([OTHER], None, "0", "Likely culprit: 0 Change (PR #40) by ann. It is the only commit"),
        ([OTHER, RELATED], None, "1", f"2 commits that changes a related file: {RELATED}."),
        ([OTHER, RELATED], TORCH, "1", "The cause may also be the update of torch to 2.9.0."),
        (["requirements.txt"], TORCH, "0", "may also be the update of torch"),
        ([OTHER], TORCH, None, "so the update of torch to 2.9.0 is the likelier cause"),
        ([OTHER, OTHER], None, None, "No commit changes a file that is known to be related."),
        ([RELATED, OTHER, RELATED], None, None, "2 of 3 commits change related files."),
        ([RELATED, ANY_FILE], None, None, "another has too many files to tell"),
        (["README.md"], None, None, "No commit changes"),
    ],
)
def test_who_is_named(files, package, culprit, words):
    found = suspects(*files, package=package)
    assert (found.culprit and found.culprit.sha) == culprit
    assert words in conclusion(found)


def test_related_commits_come_first():
    found = suspects(OTHER, RELATED, OTHER, "tests/test_io.py")
    assert [each.sha for each in found.commits] == ["1", "3", "0", "2"]
    assert found.related_changes == (RELATED, "tests/test_io.py")


def test_failures_share_a_culprit_only_if_none_points_elsewhere():
    files = OTHER, RELATED
    first, second, neither = (suspects(*files, raised_in=each) for each in (*files, "lib.py"))
    assert common_suspects([neither, second]).culprit == second.culprit
    both = common_suspects([first, second])
    assert (both.culprit, both.related_changes) == (None, files)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ("too-long", "The range has 1,200 commits, too many to list."),
        ("force-pushed", "The commits cannot be listed, because the branch was force-pushed."),
        ("unknown", ""),
    ],
)
def test_a_range_without_commits_gets_a_note(status, words):
    found = find_suspects(CommitRange("a", "b", status, 1200), Failure("KeyError"), TORCH)
    assert (found.culprit, conclusion(found)) == (None, words)
