import pytest

from triage.local.checkout import Remote, parse_remote


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://github.com/acme/my.models.git", "https://github.com"),
        ("https://me:secret@github.com/acme/my.models/", "https://github.com"),
        ("git@github.com:acme/my.models.git", "https://github.com"),
        ("ssh://git@ssh.github.com:443/acme/my.models.git", "https://github.com"),
        ("http://code.example.test:8080/acme/my.models", "http://code.example.test:8080"),
        ("org-1@code.example.test:/acme/my.models", "https://code.example.test"),
    ],
)
def test_the_forms_of_a_remote(url, site):
    assert parse_remote(url) == Remote(site, "acme/my.models")


@pytest.mark.parametrize(
    "url", ["/srv/models.git", "../acme/models", "C:/acme/models", "file:///acme/models"]
)
def test_a_remote_on_disk_names_no_repository(url):
    assert parse_remote(url) is None
