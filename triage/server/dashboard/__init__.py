"""The dashboard's routes: a site that only reads the database. `pages.py` has the pages."""

from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import parse_qs

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from triage.bot import telemetry
from triage.core.context import Repository
from triage.core.failure import InputError
from triage.history.refresh import refresh_verdicts
from triage.render.dashboard import asset, render_page
from triage.render.dashboard.links import Links
from triage.server.dashboard import pages
from triage.server.dashboard.access import AccessCheck
from triage.server.dashboard.background import BackgroundResults
from triage.server.request_body import read_body
from triage.store import repositories, stale
from triage.store.database import Database, StoreError
from triage.views.flaky_tests import FlakyTests, count_flaky_tests
from triage.views.paging import Paging

_MAX_PASTED_MB = 4
_SECONDS_BETWEEN_COUNTS = 60
_TITLES = {400: "That cannot be used", 404: "Not found", 413: "Too large", 503: "No database"}


def dashboard_app(database: Database, password: str, loopback_only: bool) -> Starlette:
    """Return the site, which may be mounted at any path. It needs one guard at least."""
    if not (password or loopback_only):
        raise ValueError("the dashboard would be open to everyone")
    site = _Site(database)
    routes = [
        Route("/", site.first_page),
        _asset_route("style.css", "text/css"),
        _asset_route("icon.svg", "image/svg+xml"),
        site.route("", pages.branch),
        site.route("/flaky", pages.flaky),
        site.route("/test", pages.test),
        site.route("/clusters/{id}", pages.cluster),
        site.route("/logs/{job}", pages.log),
        site.route("/search", pages.search, "POST"),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(AccessCheck, password, loopback_only)],
        exception_handlers={HTTPException: _error_page, InputError: _error_page},
    )


class _Site:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._flaky_tests = BackgroundResults(self._count_flaky_tests, _SECONDS_BETWEEN_COUNTS)
        self._revisions = BackgroundResults(lambda repo: refresh_verdicts(database, repo.name), 0)

    def first_page(self, request: Request) -> Response:
        links = _links(request)
        with self._database.reading() as connection:
            repos = repositories.find(connection, None)
        if len(repos) == 1:
            return RedirectResponse(links.branches(repo=repos[0].name))
        paging = Paging(50, pages.parse_number("offset", links.query.get("offset", "")) or 0)
        return HTMLResponse(render_page("repositories", links, page=paging.page_of(repos)))

    def route(self, path: str, page: Callable[..., str], *more_methods: str) -> Route:
        async def respond(request: Request) -> Response:
            pasted = await _pasted_text(request) if request.method == "POST" else ""
            return HTMLResponse(await run_in_threadpool(self._render, request, page, pasted))

        return Route("/{owner}/{name}" + path, respond, methods=["GET", *more_methods])

    def _render(self, request: Request, page: Callable[..., str], pasted: str) -> str:
        parts = {name: _without_nul(value) for name, value in request.path_params.items()}
        with self._database.reading() as connection:
            [repo] = repositories.find(connection, f"{parts.pop('owner')}/{parts.pop('name')}")
            is_stale = stale.is_pending(connection, repo)
        request.state.repo = repo.name
        is_revising = is_stale and self._revisions.get(repo)[1]
        with self._database.reading() as connection:
            known = connection, repo, _links(request), is_revising, self._flaky_tests, pasted
            return page(pages.PageRequest(*known), **parts)

    def _count_flaky_tests(self, repo: Repository) -> FlakyTests:
        refresh_verdicts(self._database, repo.name)
        with self._database.reading() as connection:
            return count_flaky_tests(connection, repo, datetime.now(UTC))


def _asset_route(name: str, media_type: str) -> Route:
    return Route(f"/{name}", lambda _: Response(asset(name), media_type=media_type))


def _links(request: Request) -> Links:
    query = {name: _without_nul(value) for name, value in request.query_params.items()}
    return Links(request.scope.get("root_path", ""), getattr(request.state, "repo", ""), query)


def _without_nul(text: str) -> str:
    """PostgreSQL refuses a query that holds this character, and nothing stored has it."""
    return text.replace("\0", "")


async def _pasted_text(request: Request) -> str:
    if (body := await read_body(request, _MAX_PASTED_MB << 20)) is None:
        raise HTTPException(413, f"paste up to {_MAX_PASTED_MB} MB, or use `triage search -`")
    return parse_qs(body.decode(errors="replace")).get("pasted", [""])[0]


def _error_page(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
        if message == "Not Found":
            message = "no page has this address"
    elif isinstance(error, StoreError) and error.__cause__:
        # It comes from the driver, and names the database's address.
        telemetry.report_error("request failed", error)
        status, message = 503, "the database is down, busy or full: try again in a moment"
    else:
        status, message = 404 if isinstance(error, StoreError) else 400, str(error)
    title = _TITLES.get(status, _TITLES[400])
    page = render_page("message", _links(request), title=title, message=f"{message}.")
    return HTMLResponse(page, status, headers)
