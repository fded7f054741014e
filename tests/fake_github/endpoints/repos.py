"""A repository, its files, branches and collaborators."""

from urllib.parse import quote

from tests.fake_github.messages import HttpError, Response, found
from tests.fake_github.payloads import accounts, repos
from tests.fake_github.routing import REPO, route

COARSE_ROLES = {"maintain": "write", "triage": "read"}
MOST_COMPARED_COMMITS = 250
MOST_COMPARED_FILES = 300


@route("GET", "/user", "token")
def get_user(call):
    if call.token.is_integration:
        raise HttpError(403, "Resource not accessible by integration")
    return accounts.user(call.gh, call.token.user)


@route("GET", REPO, "metadata:read")
def get_repo(call):
    return repos.repository(call.repo) | {"network_count": 0, "subscribers_count": 0}


@route("GET", REPO + "/contents/{path}", "contents:read")
def get_contents(call, path):
    ref = call.query.get("ref")
    head = call.repo.resolve(ref)
    if head is None:
        raise HttpError(404, f"No commit found for the ref {ref}")
    if path in head.files:
        if "raw" in call.request.headers.get("Accept", ""):
            return Response(200, head.files[path], {"Content-Type": "application/vnd.github.raw"})
        return repos.file(call.repo, head, path)
    folder = f"{path.rstrip('/')}/"
    inside = {
        each.removeprefix(folder).split("/")[0] for each in head.files if each.startswith(folder)
    }
    return found([repos.entry(call.repo, head, folder + name) for name in sorted(inside)] or None)


@route("GET", REPO + "/collaborators/{username}/permission", "metadata:read")
def get_permission(call, username):
    role = call.repo.role_of(username)
    user = accounts.user(call.gh, username) | {"role_name": role}
    return {"permission": COARSE_ROLES.get(role, role), "role_name": role, "user": user}


def _branch(repo, name):
    head = found(repo.branches.get(name))
    return {"name": name, "commit": repos.commit(repo, head), "protected": False}


@route("GET", REPO + "/branches", "contents:read")
def list_branches(call):
    return call.page(sorted(call.repo.branches), lambda name: _branch(call.repo, name))


@route("GET", REPO + "/branches/{branch}", "contents:read")
def get_branch(call, branch):
    return _branch(call.repo, branch)


@route("GET", REPO + "/compare/{basehead}", "contents:read")
def compare(call, basehead):
    repo = call.repo
    base_name, _, head_name = basehead.partition("...")
    base, head = found(repo.resolve(base_name)), found(repo.resolve(head_name))
    if not base.history() & head.history():
        raise HttpError(404, f"No common ancestor between {base_name} and {head_name}.")
    ahead, behind = head.commits_since(base), base.commits_since(head)
    changes = list(head.changes_since(base).items())[:MOST_COMPARED_FILES]
    statuses = (("identical", "behind"), ("ahead", "diverged"))
    if call.query.keys() & {"page", "per_page"}:
        response = call.page(ahead, lambda each: repos.commit(repo, each))
    else:
        response = Response(
            200, [repos.commit(repo, each) for each in ahead[-MOST_COMPARED_COMMITS:]]
        )
    response.body = {
        "url": f"{repo.url}/compare/{quote(basehead)}",
        "html_url": f"{repo.html_url}/compare/{quote(basehead)}",
        "status": statuses[bool(ahead)][bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "base_commit": repos.commit(repo, base),
        "merge_base_commit": repos.commit(repo, head.merge_base(base)),
        "commits": response.body,
        "files": [repos.changed_file(repo, head, *change) for change in changes],
    }
    return response


@route("GET", REPO + "/commits/{commit_sha}", "contents:read")
def get_commit(call, commit_sha):
    head = call.repo.resolve(commit_sha)
    if head is None:
        raise HttpError(422, f"No commit found for SHA: {commit_sha}")
    changes = list(head.changes_since(head.parents[0]).items()) if head.parents else []
    size = min(call.number("per_page", MOST_COMPARED_FILES), MOST_COMPARED_FILES)
    page = call.number("page", 1)
    shown = changes[(page - 1) * size : page * size]
    files = [repos.changed_file(call.repo, head, *each) for each in shown]
    headers = {"Link": call.link("next", page=page + 1)} if len(changes) > page * size else {}
    return Response(200, repos.commit(call.repo, head) | {"files": files}, headers)
