"""One function for each page of a repository: it reads the parameters, and renders a view."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from starlette.exceptions import HTTPException

from triage.core.context import Repository
from triage.history.lookup import ClusterOrTest, clusters_named
from triage.render.dashboard import grid_rows, render_page
from triage.render.dashboard.flaky_table import SORT_KEYS, TRENDS, select_rows
from triage.render.dashboard.links import Links
from triage.render.report.wording import flaky_rows
from triage.server.dashboard.background import BackgroundResults
from triage.store.database import Connection
from triage.store.failure_search import found_failure
from triage.views.failure_history import failure_history, latest_error_lines
from triage.views.flaky_tests import FlakyTests
from triage.views.log import log_view
from triage.views.paging import Page, Paging
from triage.views.search import SearchQuery, recently_seen
from triage.views.search import search as search_view
from triage.views.status import branch_status, watched_branches

_MAX_DIGITS = 9
_LINES_ON_PAGE = 400


@dataclass(frozen=True, slots=True)
class PageRequest:
    connection: Connection
    repo: Repository
    links: Links
    is_revising: bool
    """Whether stale verdicts are still being decided again."""
    flaky_tests: BackgroundResults[FlakyTests]
    pasted: str
    """The text of the search page's form, if it was posted."""

    def text(self, name: str) -> str:
        return self.links.query.get(name, "")

    def choice(self, name: str, allowed: Collection[str]) -> str:
        if (value := self.text(name)) and value not in allowed:
            raise HTTPException(400, f"“{name}” must be one of: {', '.join(allowed)}")
        return value

    def number(self, name: str) -> int | None:
        return parse_number(name, self.text(name))

    def paging(self, limit: int, name: str = "offset") -> Paging:
        return Paging(limit, self.number(name) or 0)

    def render(self, template: str, **values: Any) -> str:
        return render_page(template, self.links, is_revising=self.is_revising, **values)


def parse_number(name: str, text: str, max_digits: int = _MAX_DIGITS) -> int | None:
    if text and not (text.isascii() and text.isdigit() and len(text) <= max_digits):
        raise HTTPException(400, f"“{name}” must be a whole number of up to {max_digits} digits")
    return int(text) if text else None


def branch(request: PageRequest) -> str:
    connection, repo = request.connection, request.repo
    status = branch_status(connection, repo, request.text("branch"), request.paging(20))
    return request.render(
        "branch",
        status=status,
        branches=list(dict.fromkeys([*watched_branches(connection, repo), status.branch])),
        rows=request.paging(60, "jobs").page_of(grid_rows(status)),
    )


def flaky(request: PageRequest) -> str:
    text, trend = request.text("q"), request.choice("trend", TRENDS)
    sort = request.choice("sort", [sign + key for key in SORT_KEYS for sign in ("", "-")])
    counted, is_counting = request.flaky_tests.get(request.repo)
    rows = select_rows(flaky_rows(counted.tests), text, trend, sort) if counted else []
    chosen = {"text": text, "trend": trend, "sort": sort}
    page = request.paging(25).page_of(rows)
    return request.render("flaky", flaky=counted, is_counting=is_counting, page=page, **chosen)


def test(request: PageRequest) -> str:
    if not (name := request.text("name")):
        raise HTTPException(404, "the address lacks the test's name")
    return _history(request, ClusterOrTest(request.repo, name, is_cluster=False))


def cluster(request: PageRequest, id: str) -> str:
    found = clusters_named(request.connection, request.repo.name, id, among=())
    if len(found) != 1:
        raise HTTPException(404, f"{id} is not the id of one cluster")
    return _history(request, found[0])


def log(request: PageRequest, job: str) -> str:
    connection, repo = request.connection, request.repo
    job_id = parse_number("job", job, max_digits=18) or 0
    paging = request.paging(_LINES_ON_PAGE) if request.text("offset") else None
    position = request.number("failure")
    view = log_view(connection, repo, job_id, position, _LINES_ON_PAGE // 2, paging)
    following = found_failure(connection, repo, job_id, view.failure.position + 1)
    return request.render("log", log=view, page_size=_LINES_ON_PAGE, has_next_failure=following)


def search(request: PageRequest) -> str:
    connection, repo, paging = request.connection, request.repo, request.paging(20)
    if text := (request.pasted or request.text("q")).strip():
        found = search_view(connection, [repo], SearchQuery.of_text(text), paging)
    else:
        found = recently_seen(connection, repo, paging)
    is_pasted = bool(request.pasted)
    return request.render("search", found=found, text=request.text("q"), is_pasted=is_pasted)


def _history(request: PageRequest, named: ClusterOrTest) -> str:
    runs = request.paging(30, "runs")
    history = failure_history(
        request.connection,
        named,
        occurrences=request.paging(15),
        pulls=request.paging(8, "pulls"),
        legs=request.paging(6, "jobs"),
        runs_of_leg=runs,
    )
    counts = history.overview.tests if named.is_cluster else history.overview.clusters
    related = request.paging(8, "related").page_of(counts.most_common())
    clusters = [] if named.is_cluster else [cluster for cluster, _ in related.items]
    return request.render(
        "history",
        history=history,
        runs=Page([], runs.offset, runs.limit, any(leg.has_older for leg in history.legs.items)),
        related_page=related,
        error_lines=latest_error_lines(request.connection, named, clusters),
    )
