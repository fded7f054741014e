"""Comments on issues and pull requests, and reactions to them."""

from tests.fake_github.auth import require_push
from tests.fake_github.endpoints.issues import (
    ISSUE,
    LONGEST_BODY,
    READ,
    WRITE,
    issue_of,
    reachable,
    updated_since,
)
from tests.fake_github.messages import HttpError, Response, check_text, found, invalid
from tests.fake_github.payloads import issues as payloads
from tests.fake_github.routing import REPO, route
from tests.fake_github.state.issues import Reaction

COMMENT = REPO + "/issues/comments/{comment_id}"


def _comment(call, comment_id, level="read"):
    comment = found(call.repo.comments.get(comment_id))
    reachable(call, comment.issue, level)
    return comment


def _body(call):
    check_text("IssueComment", call.json, "body", LONGEST_BODY, required=True)
    return call.json["body"]


@route("GET", ISSUE + "/comments", READ)
def list_comments(call, issue_number):
    return call.page(updated_since(call, issue_of(call, issue_number).comments), payloads.comment)


@route("GET", REPO + "/issues/comments", READ)
def list_comments_of_repository(call):
    comments = updated_since(call, call.repo.comments.values())
    # Without `sort`, GitHub ignores `direction` and lists them by id.
    if sort := call.query.get("sort"):
        descending = call.query.get("direction") == "desc"
        comments.sort(key=lambda each: (getattr(each, f"{sort}_at"), each.id), reverse=descending)
    return call.page(comments, payloads.comment)


@route("POST", ISSUE + "/comments", WRITE)
def create_comment(call, issue_number):
    issue = issue_of(call, issue_number, "write")
    if issue.locked:
        raise HttpError(403, "Unable to create comment because issue is locked.")
    return Response(201, payloads.comment(issue.comment(call.token.user, _body(call))))


@route("GET", COMMENT, READ)
def get_comment(call, comment_id):
    return payloads.comment(_comment(call, comment_id))


@route("PATCH", COMMENT, WRITE)
def update_comment(call, comment_id):
    comment = _comment(call, comment_id, "write")
    if call.token.user != comment.author:
        require_push(call.token, call.repo)
    comment.edit(_body(call), call.token.user)
    return payloads.comment(comment)


@route("DELETE", COMMENT, WRITE)
def delete_comment(call, comment_id):
    comment = _comment(call, comment_id, "write")
    if call.token.user != comment.author:
        require_push(call.token, call.repo)
    comment.delete(call.token.user)
    return Response(204)


@route("GET", COMMENT + "/reactions", READ)
def list_reactions(call, comment_id):
    reactions = _comment(call, comment_id).reactions
    return call.page(reactions, lambda each: payloads.reaction(call.gh, each))


@route("POST", COMMENT + "/reactions", WRITE)
def create_reaction(call, comment_id):
    gh, user, content = call.gh, call.token.user, call.json.get("content")
    comment = _comment(call, comment_id, "write")
    if content not in payloads.REACTIONS:
        raise invalid("Reaction", "content", f"{content} is not a reaction", "invalid")
    for reaction in comment.reactions:
        if (reaction.user, reaction.content) == (user, content):
            return payloads.reaction(gh, reaction)
    comment.reactions.append(Reaction(gh.next_id(), user, content, gh.clock.now()))
    return Response(201, payloads.reaction(gh, comment.reactions[-1]))
