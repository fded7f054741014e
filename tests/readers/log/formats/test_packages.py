"""Package managers and docker."""

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries, verdicts


@pytest.mark.parametrize(
    ("name", "cause", "headline"),
    [
        ("pip_version", "dependency", "No matching distribution found for six==99"),
        ("pip_conflict", "dependency", "Cannot install flake8==7.0.0 and pyflakes==2.0.0"),
        ("npm_ci", "dependency", "can only install with an existing package-lock.json"),
        ("npm_script", "other", 'Missing script: "build"'),
        ("conda", "dependency", "PackagesNotFoundError"),
        ("docker_build", "other", '"/requirements.txt": not found'),
    ],
)
def test_the_reason_is_the_headline(name, cause, headline):
    [(test, verdict, line)] = summaries(read(sample(name)))

    assert (test, verdict) == (None, f"real/{cause}")
    assert headline in line


@pytest.mark.parametrize(
    ("page", "verdict"), [("six", "infra/network"), ("idna", "real/dependency")]
)
def test_pip_is_excused_only_if_it_could_not_reach_that_package(page, verdict):
    output = (
        "WARNING: Retrying (Retry(total=0, connect=None, read=None, redirect=None, status=None))"
        " after connection broken by 'NewConnectionError('Failed to establish a new connection:"
        f" [Errno -3] Temporary failure in name resolution')': /simple/{page}/\n"
        "ERROR: Could not find a version that satisfies the requirement six (from versions: none)\n"
        "ERROR: No matching distribution found for six"
    )

    assert verdicts(read(output)) == [(None, verdict)]


def test_removing_a_missing_container_is_not_the_reason():
    output = sample("pip_version") + "Error response from daemon: No such container: app"

    assert summaries(read(output)) == summaries(read(sample("pip_version")))
