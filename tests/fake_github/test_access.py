"""Registration, credentials, rate limits and injected faults."""

import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from github import Auth, GithubIntegration, RateLimitExceededException

from tests.fake_github.clients import QUICK, app_jwt, ask_for_token, error_status, send, token_for


def test_manifest_flow_gives_working_credentials_once(gh):
    manifest = {
        "name": "My triage",
        "url": "https://triage.example",
        "redirect_url": "http://127.0.0.1/done",
        "hook_attributes": {"url": "https://triage.example/hook"},
    }
    form = urlencode({"manifest": json.dumps(manifest)})
    answer = send("POST", f"{gh.web_url}/organizations/acme/settings/apps/new?state=s", body=form)
    query = dict(parse_qsl(urlsplit(answer.headers["Location"]).query))
    url = f"{gh.api_url}/app-manifests/{query['code']}/conversions"
    made = send("POST", url).json
    assert (query["state"], send("POST", url).status) == ("s", 404)
    client = GithubIntegration(
        auth=Auth.AppAuth(made["id"], made["pem"]), base_url=gh.api_url, **QUICK
    )
    assert client.get_app().slug == "my-triage"
    hook = send("GET", f"{gh.api_url}/app/hook/config", app_jwt(gh)).json
    assert hook["url"] == "https://triage.example/hook"


def test_only_a_fresh_jwt_of_the_app_is_accepted(gh, repo):
    bad = [
        None,
        token_for(repo),
        app_jwt(gh, rsa.generate_private_key(65537, 2048)),
        app_jwt(gh, expires=-1),
        app_jwt(gh, expires=700),
        app_jwt(gh, issued=100),
        app_jwt(gh, issuer=1),
    ]
    assert {send("GET", f"{gh.api_url}/app", each).status for each in bad} == {401}
    assert send("GET", repo.url, app_jwt(gh)).status == 401
    (listed,) = send("GET", f"{gh.api_url}/app/installations", app_jwt(gh)).json
    assert listed == send("GET", f"{repo.url}/installation", app_jwt(gh)).json
    assert listed == send("GET", f"{gh.api_url}/app/installations/{listed['id']}", app_jwt(gh)).json


def test_installation_tokens_are_scoped_and_expire(gh, repo):
    others = [gh.add_repo("acme/tools"), gh.add_repo("other/models")]
    token = token_for(repo, repositories=["models"], permissions={"issues": "read"})
    assert [send("GET", each.url, token).status for each in (repo, *others)] == [200, 404, 404]
    assert send("GET", f"{gh.api_url}/installation/repositories", token).json["total_count"] == 1
    assert send("POST", f"{repo.url}/issues", token, {"title": "t"}).status == 403
    assert ask_for_token(repo, permissions={"actions": "write"}).status == 422
    gh.uninstall(repo.installation)
    assert send("GET", repo.url, token).status == 401
    gh.token_lifetime = 0
    assert send("GET", others[1].url, token_for(others[1])).status == 401


def test_issue_permission_does_not_reach_pull_requests(repo):
    url = f"{repo.url}/issues/{repo.open_pr().number}/comments"
    token = token_for(repo, permissions={"issues": "write"})
    assert send("POST", url, token, {"body": "b"}).status == 403


def test_personal_tokens(gh, repo):
    url, issue = f"{repo.url}/issues", {"title": "t", "labels": ["ci"]}
    reader, outsider = gh.personal_token(read_only=True), gh.personal_token("outsider")
    assert (send("GET", url, reader).status, send("POST", url, reader, issue).status) == (200, 403)
    made = send("POST", url, outsider, issue).json
    assert (made["labels"], made["performed_via_github_app"]) == ([], None)
    assert send("GET", gh.add_repo("acme/secret", private=True).url, outsider).status == 404


def test_the_budget_runs_out_but_a_304_is_free(gh, repo):
    token = token_for(repo)
    repo.installation.budget.limit = 2
    etag = send("GET", repo.url, token).headers["ETag"]
    assert send("GET", repo.url, token, headers={"If-None-Match": etag}).status == 304
    assert send("GET", f"{gh.api_url}/rate_limit", token).json["rate"]["remaining"] == 1
    answers = [send("GET", repo.url, token) for _ in range(2)]
    seen = [(each.status, each.headers["x-ratelimit-remaining"]) for each in answers]
    assert seen == [(200, "0"), (403, "0")]


@pytest.mark.parametrize("secondary", [False, True])
def test_a_rate_limit_hits_one_installation(gh, repo, api, secondary):
    other = gh.add_repo("other/models")
    gh.faults.rate_limit(repo.installation, secondary=secondary)
    assert send("GET", other.url, token_for(other)).status == 200
    with pytest.raises(RateLimitExceededException) as caught:
        api.create_issue("t")
    assert ("retry-after" in caught.value.headers) == secondary
    assert api.create_issue("t").number == 1


def test_errors_before_and_after_the_change_and_a_redirect(gh, repo, api):
    gh.faults.fail("POST", "*/issues", 503)
    gh.faults.fail("POST", "*/issues", after=True)
    gh.faults.redirect("POST", "*/issues")
    assert [error_status(api.create_issue, title) for title in ("lost", "made")] == [503, 502]
    moved = send("POST", f"{repo.url}/issues", token_for(repo), {"title": "moved"})
    assert moved.headers["Location"] == f"{repo.url}/issues"
    assert [each.title for each in repo.issues] == ["made"]
    log = [(each.status, each.installation) for each in gh.calls("POST", "*/issues")]
    assert log == [(status, repo.installation) for status in (503, 502, 307)]


@pytest.mark.parametrize("after", [False, True])
def test_a_hold_blocks_only_its_request(gh, repo, api, after):
    hold = gh.faults.hold("POST", "*/issues", after=after)
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(api.create_issue, "held")
        hold.wait_until_reached()
        listed = send("GET", f"{repo.url}/issues", token_for(repo)).json
        was_done = pending.done()
        hold.release()
    assert (len(listed), was_done) == (int(after), False)
    assert gh.wait_for(lambda: repo.issues)[0].number == pending.result().number
