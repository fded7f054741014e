from contextlib import closing

import pytest

from tests.fake_github.messages import Response
from tests.fake_github.server import LoopbackServer
from triage.github.api import Api, GitHubError, RateLimitError
from triage.github.auth import FixedToken
from triage.github.repository import RepositoryClient


@pytest.fixture
def second_page(repo, client):
    """A list of runs of which the first page has been read."""
    for _ in range(101):
        repo.start_run()
    runs = client.runs()
    for _ in range(100):
        next(runs)
    return runs


def test_an_error_on_a_later_page_is_translated(gh, second_page):
    gh.faults.fail("GET", "*/runs", 502)
    with pytest.raises(GitHubError, match="502 to GET /api/v3/repos/acme/models/actions/runs"):
        next(second_page)


def test_a_rate_limit_on_a_later_page_is_translated(gh, repo, second_page):
    gh.faults.rate_limit(repo.installation, status=429, secondary=True)
    with pytest.raises(RateLimitError):
        next(second_page)


def test_a_token_that_expires_between_pages_is_renewed(gh, second_page):
    gh.expire_tokens()
    assert len(list(second_page)) == 1
    assert [request.status for request in gh.requests] == [200, 401, 201, 200]


def test_a_read_follows_a_redirect_and_records_the_rate_limit(gh, repo, client):
    gh.faults.redirect("GET", "/repos/acme/models")
    assert client.default_branch() == "main"
    budget = repo.installation.budget
    assert client.api.rate_limit.remaining == budget.limit - budget.used < budget.limit


def test_a_failed_write_is_not_repeated(gh, client):
    gh.faults.fail("POST", "*/issues")
    with pytest.raises(GitHubError) as caught:
        client.write("POST", "issues", {"title": "Flaky test"})
    assert caught.value.is_transient
    assert len(gh.requests) == 1


@pytest.mark.parametrize(
    "response_for",
    [
        lambda url: Response(200, {"workflow_runs": []}, {"Link": f'<{url}>; rel="next"'}),
        lambda url: Response(301, headers={"Location": url}),
        lambda url: Response(302, headers={"Location": url}),
        lambda url: Response(307, headers={"Location": url}),
    ],
    ids=["Link header", "301", "302", "307"],
)
def test_a_link_in_a_response_sends_no_request_to_another_server(gh, response_for):
    response = response_for(f"{gh.api_url}/repos/acme/models/actions/runs")
    with closing(LoopbackServer(lambda _: response)) as server:
        api = Api(f"{server.url}/api/v3", FixedToken("secret"))
        with pytest.raises(GitHubError):
            list(RepositoryClient(api, "acme/models").runs())
    assert gh.requests == []


def test_a_server_that_sends_no_json_is_named():
    with closing(LoopbackServer(lambda _: Response(200, b"<html>"))) as server:
        client = RepositoryClient(Api(server.url, FixedToken(None)), "acme/models")
        with pytest.raises(GitHubError, match=f"{server.url} is not GitHub's API"):
            client.default_branch()


def test_a_renamed_repository_is_read_under_its_old_name():
    def answer(request):
        if request.path == "/repos/acme/old":
            return Response(301, headers={"Location": f"{server.url}/repositories/7"})
        assert request.path == "/repositories/7"
        return Response(200, {"full_name": "acme/new", "default_branch": "trunk"})

    with closing(LoopbackServer(answer)) as server:
        client = RepositoryClient(Api(server.url, FixedToken(None)), "acme/old")
        assert client.default_branch() == "trunk"
