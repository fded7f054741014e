import pytest

from triage.core.failure import Failure, Frame
from triage.environment.difference import VersionChange, changed_versions, compare, relevant_changes
from triage.render.words import what_changed


def test_changes_that_matter_come_first_and_others_not_at_all():
    before = {"NVIDIA driver": "550", "torch": "2.8", "tqdm": "4.1", "zarr-io": "1.0", "gone": "1"}
    after = {"NVIDIA driver": "570", "torch": "2.9", "tqdm": "4.2", "zarr-io": "2.0"}
    failure = Failure("KeyError", frames=(Frame("/v/site-packages/zarr_io/a.py", "f"),))
    assert relevant_changes(changed_versions(before, after), failure) == [
        VersionChange("zarr-io", "1.0", "2.0"),
        VersionChange("torch", "2.8", "2.9"),
        VersionChange("NVIDIA driver", "550", "570"),
    ]


@pytest.mark.parametrize(
    ("after", "said"),
    [
        ({"torch": "2.9", "six": "1"}, "torch 2.8 -> 2.9; nothing else moved."),
        ({"torch": "2.9", "six": "2"}, "torch 2.8 -> 2.9; 1 more moved."),
        ({"torch": "2.9"}, "torch 2.8 -> 2.9; no other version that both runs list moved."),
        ({"torch": "2.8", "six": "1"}, "Nothing moved in the environment."),
        ({"torch": "2.8", "six": "1", "new": "1"}, "No version that both runs list has moved."),
        ({"torch#in a report": "2.8+cu128"}, "No version that both runs list has moved."),
        (
            {"torch#in a report": "2.9+cpu"},
            "torch 2.8 -> 2.9+cpu; no other version that both runs list moved.",
        ),
    ],
)
def test_that_nothing_else_moved_is_said_only_when_known(after, said):
    assert (
        what_changed(compare({"torch": "2.8", "six": "1"}, after).environment_change(Failure("")))
        == said
    )


def test_the_same_machine_says_nothing_of_packages():
    assert compare({"Python#pytest": "3.11", "torch": "2.8"}, {"Python#pytest": "3.11"}) is None
