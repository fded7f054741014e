"""Maps requests to endpoint functions, and pages their lists."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from tests.fake_github.messages import HttpError, Response

REPO = "/repos/{owner}/{repo}"
ROUTES = []
NUMBERS = ("_id", "_number")
WITH_SLASHES = ("commit_sha", "path", "ref", "branch", "basehead", "name")


@dataclass
class Route:
    method: str
    template: str
    pattern: re.Pattern
    needs: str
    endpoint: object


def route(method, template, needs):
    """`needs` is "nothing", "jwt", "token" or permissions. Templates are the OpenAPI paths."""

    def group(match):
        name = match[1]
        shape = r"\d+" if name.endswith(NUMBERS) else ".+" if name in WITH_SLASHES else "[^/]+"
        return f"(?P<{name}>{shape})"

    def register(endpoint):
        pattern = re.compile(re.sub(r"{(\w+)}", group, template))
        ROUTES.append(Route(method, template, pattern, needs, endpoint))
        return endpoint

    return register


def resolve(request):
    for each in ROUTES:
        if each.method == request.method and (match := each.pattern.fullmatch(request.path)):
            values = match.groupdict().items()
            return each, {key: int(text) if key.endswith(NUMBERS) else text for key, text in values}
    raise HttpError(404, "Not Found")


def url_of(api_url, request, **changes):
    query = urlencode(request.query | changes)
    url = f"{api_url}{quote(request.path)}"
    return f"{url}?{query}" if query else url


class Call:
    def __init__(self, gh, request, repo):
        self.gh = gh
        self.request = request
        self.repo = repo
        self.token = request.token
        self.query = request.query
        self.json = request.json if request.path.startswith(("/repos/", "/app/")) else None

    def number(self, name, default):
        text = self.query.get(name, "")
        return int(text) if text.isdigit() and int(text) else default

    @property
    def page_size(self):
        return min(self.number("per_page", 30), 100)

    def link(self, relation, **changes):
        return f'<{url_of(self.gh.api_url, self.request, **changes)}>; rel="{relation}"'

    def page(self, items, render, key=None, cap=None):
        """Return a page of a list. With `key` it is wrapped, and `total_count` ignores `cap`."""
        items = list(items)
        reachable, size, page = items[:cap], self.page_size, self.number("page", 1)
        last = -(-len(reachable) // size)
        pages = {"next": page + 1, "last": last} if page < last else {}
        pages |= {"prev": page - 1, "first": 1} if page > 1 else {}
        links = ", ".join(self.link(relation, page=each) for relation, each in pages.items())
        shown = [render(item) for item in reachable[(page - 1) * size : page * size]]
        body = {"total_count": len(items), key: shown} if key else shown
        return Response(200, body, {"Link": links} if links else {})
