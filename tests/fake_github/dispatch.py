"""Handles a request: routing, credentials, injected faults, rate limit, permissions, endpoint."""

import hashlib

from tests.fake_github import auth, endpoints  # noqa: F401
from tests.fake_github.faults import rate_limited, secondary_limit
from tests.fake_github.messages import HttpError, Response, found
from tests.fake_github.routing import Call, resolve

API_PREFIX = "/api/v3"
API_VERSION = "2022-11-28"


def respond(gh, request):
    in_api = request.path.startswith(f"{API_PREFIX}/")
    request.path = request.path.removeprefix(API_PREFIX)
    gh.requests.append(request)
    try:
        route, arguments = resolve(request)
        found(route if in_api != route.template.endswith("/apps/new") else None)
        request.operation = route.template
        if request.headers.get("X-GitHub-Api-Version", API_VERSION) != API_VERSION:
            raise HttpError(400, "The version in 'X-GitHub-Api-Version' is not supported")
        if route.needs == "jwt":
            auth.check_jwt(gh.app, request)
        elif route.needs != "nothing":
            request.token = auth.find_token(gh, request)
        response = gh.faults.apply(request, lambda: _run(gh, request, route, arguments))
    except HttpError as error:
        response = error.response
    response.headers = _budget(gh, request).headers() | response.headers
    return response


def _budget(gh, request):
    return request.token.budget if request.token else gh.app.budget


def _run(gh, request, route, arguments):
    with gh.lock:
        budget = _budget(gh, request)
        if route.template != "/rate_limit" and not budget.spend():
            raise rate_limited(budget.reset)
        repo = None
        if "owner" in arguments:
            repo = gh.repos.get(f"{arguments.pop('owner')}/{arguments.pop('repo')}".lower())
            if request.token:
                auth.visible_repo(request.token, repo)
                auth.require(request.token, route.needs)
        if repo and request.method != "GET":
            _check_write(repo, budget)
        answer = route.endpoint(Call(gh, request, repo), **arguments)
        response = answer if isinstance(answer, Response) else Response(200, answer)
        if request.method == "GET" and response.status == 200:
            response.headers["ETag"] = etag = f'"{hashlib.sha256(response.encoded()).hexdigest()}"'
            if request.headers.get("If-None-Match") == etag:
                budget.used -= 1
                return Response(304, headers={"ETag": etag})
        return response


def _check_write(repo, budget):
    if repo.archived:
        raise HttpError(403, "Repository was archived so is read-only.")
    if budget.writes >= budget.write_limit:
        raise secondary_limit()
    budget.writes += 1
