"""Issues and labels."""

import re

from tests.fake_github.auth import can_push, require, require_push
from tests.fake_github.clock import parse_time
from tests.fake_github.messages import HttpError, Response, check_text, found, invalid
from tests.fake_github.payloads import issues as payloads
from tests.fake_github.routing import REPO, route

ISSUE = REPO + "/issues/{issue_number}"
READ = "issues:read|pull_requests:read"
WRITE = "issues:write|pull_requests:write"
LONGEST_BODY = 65_536
LONGEST_TITLE = 256
LONGEST_LABEL = 50
STATE_REASONS = (None, "completed", "not_planned", "duplicate", "reopened")


def reachable(call, issue, level="read"):
    """Pull requests are reached through these endpoints too, but under their own permission."""
    require(call.token, f"{'pull_requests' if found(issue).is_pull else 'issues'}:{level}")
    if issue.deleted:
        raise HttpError(410, "This issue was deleted")
    if not issue.is_pull:
        _require_issues(call.repo)
    return issue


def issue_of(call, number, level="read"):
    return reachable(call, call.repo.numbered.get(number), level)


def _require_issues(repo):
    if not repo.has_issues:
        raise HttpError(410, "Issues are disabled for this repo")


def in_state(call, issues):
    return [each for each in issues if call.query.get("state", "open") in ("all", each.state)]


def updated_since(call, items):
    since = call.query.get("since")
    return [each for each in items if not since or each.updated_at >= parse_time(since)]


def in_order(call, issues, direction="desc"):
    keys = {"updated": lambda each: each.updated_at, "comments": lambda each: len(each.comments)}
    key = keys.get(call.query.get("sort"), lambda each: each.created_at)
    descending = call.query.get("direction", direction) == "desc"
    return sorted(issues, key=lambda each: (key(each), each.number), reverse=descending)


def _label_names(given):
    names = [each["name"] if isinstance(each, dict) else each for each in given or []]
    for name in names:
        check_text("Label", {"name": name}, "name", LONGEST_LABEL, required=True)
    return names


@route("GET", REPO + "/issues", READ)
def list_issues(call):
    repo = call.repo
    labels = {name.strip().lower() for name in call.query.get("labels", "").split(",") if name}
    issues = [
        each
        for each in in_state(call, updated_since(call, repo.issues * repo.has_issues + repo.pulls))
        if labels <= {name.lower() for name in each.labels}
        if call.query.get("creator") in (None, each.author)
    ]
    return call.page(in_order(call, issues), payloads.issue)


@route("POST", REPO + "/issues", "issues:write")
def create_issue(call):
    fields = call.json
    _require_issues(call.repo)
    check_text("Issue", fields, "title", LONGEST_TITLE, required=True)
    check_text("Issue", fields, "body", LONGEST_BODY)
    labels = _label_names(fields.get("labels")) if can_push(call.token, call.repo) else []
    issue = call.repo.open_issue(call.token.user, fields["title"], fields.get("body"), labels)
    return Response(201, payloads.issue(issue))


@route("GET", ISSUE, READ)
def get_issue(call, issue_number):
    return payloads.issue(issue_of(call, issue_number))


@route("PATCH", ISSUE, WRITE)
def update_issue(call, issue_number):
    issue, fields, user = issue_of(call, issue_number, "write"), call.json, call.token.user
    if user != issue.author:
        require_push(call.token, call.repo)
    check_text("Issue", fields, "title", LONGEST_TITLE, required="title" in fields)
    check_text("Issue", fields, "body", LONGEST_BODY)
    labels = _label_names(fields.get("labels"))
    for name, allowed in {"state": (None, "open", "closed"), "state_reason": STATE_REASONS}.items():
        if fields.get(name) not in allowed:
            raise invalid("Issue", name, f"{fields[name]} is not a {name}", "invalid")
    issue.edit(user, **{name: fields[name] for name in ("title", "body") if name in fields})
    if "labels" in fields and can_push(call.token, call.repo):
        issue.set_labels(labels, user)
    if fields.get("state") == "closed":
        issue.close(fields.get("state_reason") or "completed", user)
    elif fields.get("state") == "open":
        issue.reopen(user)
    return payloads.issue(issue)


@route("POST", ISSUE + "/labels", WRITE)
def add_labels(call, issue_number):
    issue = issue_of(call, issue_number, "write")
    require_push(call.token, call.repo)
    given = call.json.get("labels") if isinstance(call.json, dict) else call.json
    issue.add_labels(_label_names(given), call.token.user)
    return payloads.issue(issue)["labels"]


@route("GET", REPO + "/labels", READ)
def list_labels(call):
    return call.page(call.repo.labels.values(), lambda each: payloads.label(call.repo, each))


@route("GET", REPO + "/labels/{name}", READ)
def get_label(call, name):
    return payloads.label(call.repo, found(call.repo.labels.get(name.lower())))


@route("POST", REPO + "/labels", WRITE)
def create_label(call):
    fields = call.json
    require_push(call.token, call.repo)
    check_text("Label", fields, "name", LONGEST_LABEL, required=True)
    check_text("Label", fields, "description", 100)
    color = fields.get("color", "ededed")
    if not re.fullmatch("[0-9a-fA-F]{6}", color):
        raise invalid("Label", "color", "Color is invalid", "invalid")
    if fields["name"].lower() in call.repo.labels:
        raise invalid("Label", "name", "Name has already been taken", "already_exists")
    label = call.repo.label(fields["name"])
    label.color, label.description = color, fields.get("description")
    return Response(201, payloads.label(call.repo, label))
