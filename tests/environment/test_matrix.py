import pytest

from triage.environment.matrix import failing_matrix_values

SYSTEMS = ("ubuntu-latest", "windows-latest", "macos-latest")
SESSIONS = ("py310", "py311", "py311-torch-nightly", "py312-torch-nightly", "py311-ort-nightly")
LEGS = [f"test ({system}, {session})" for system in SYSTEMS for session in SESSIONS]


@pytest.mark.parametrize(
    ("is_red", "expected"),
    [
        (lambda leg: "torch" in leg, "*-torch-nightly"),
        (lambda leg: "nightly" in leg, "*-nightly"),
        (lambda leg: "windows" in leg, "windows-latest"),
        (lambda leg: "ort" in leg, "py311-ort-nightly"),
        (lambda leg: "windows" in leg and "torch" in leg, "windows-latest with *-torch-nightly"),
        (lambda leg: "ubuntu" not in leg, "macos-latest or windows-latest"),
        (lambda leg: leg == LEGS[0], None),
        (lambda leg: leg in (LEGS[0], LEGS[6]), None),
        (lambda leg: True, None),
        (lambda leg: False, None),
    ],
)
def test_what_separates(is_red, expected):
    red = [leg for leg in LEGS if is_red(leg)]
    green = [leg for leg in LEGS if not is_red(leg)]
    assert failing_matrix_values(red, [*green, "lint", "docs (windows-latest)"]) == expected


def test_one_leg_is_explained_only_by_less_than_its_name():
    assert failing_matrix_values(["t (win, 3.11)"], ["t (mac, 3.11)"]) == "win"
    assert failing_matrix_values(["t (win)"], ["t (mac)"]) is None


def test_reusable_workflows_and_names_without_brackets():
    red = [f"cuda ({model}, 13.0) / linux-job" for model in ("vit", "llama")]
    assert failing_matrix_values(red, ["cuda (vit, 12.6) / linux-job"]) == "13.0"
    assert (
        failing_matrix_values(["test-a-nightly", "test-b-nightly"], ["test-a-stable"])
        == "*-nightly"
    )


def test_a_leg_that_is_both_red_and_green_separates_nothing():
    assert failing_matrix_values(["t (win, 1)", "t (win, 2)"], ["t (win, 1)", "t (mac, 1)"]) is None
