import pytest

from triage.core.names import JobName


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lint", JobName("lint", "lint", "", (), (), None)),
        ("ci / lint", JobName("ci", "ci / lint", "", (), (), None)),
        (
            "test (linux, 3.12) / unit",
            JobName("test", "test", "linux, 3.12", ("linux", "3.12"), (), "test (…) / unit"),
        ),
        ("a (x) / b (y, z)", JobName("a", "a", "x", ("x", "y", "z"), (), None)),
        (
            "test (linux, cu...",
            JobName("test", "test", "linux, cu...", (), ("linux", "cu..."), None),
        ),
        ("(x)", JobName("(x)", "", "x", ("x",), (), None)),
    ],
)
def test_a_job_name_is_split_into_its_parts(name, expected):
    assert JobName.parse(name) == expected
