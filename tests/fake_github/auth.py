"""Who sent a request, and what they may do."""

import time

import jwt

from tests.fake_github.messages import HttpError, found
from tests.fake_github.state.accounts import LEVELS

LONGEST_JWT = 600


def credential(request):
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower(), secret


def check_jwt(app, request):
    scheme, secret = credential(request)
    try:
        claims = jwt.decode(
            secret if scheme == "bearer" else "",
            app.key.public_key(),
            algorithms=["RS256"],
            options={"require": ["iat", "exp", "iss"]},
        )
    except jwt.PyJWTError as error:
        raise HttpError(401, f"A JSON web token could not be decoded: {error}") from None
    if claims["exp"] > time.time() + LONGEST_JWT:
        raise HttpError(401, "'Expiration time' claim ('exp') is too far in the future")
    if str(claims["iss"]) not in (str(app.id), app.client_id):
        raise HttpError(401, "'Issuer' claim ('iss') names no integration")


def find_token(gh, request):
    scheme, secret = credential(request)
    if not secret:
        raise HttpError(401, "Requires authentication")
    token = gh.tokens.get(secret) if scheme in ("bearer", "token") else None
    if token is None or token.expires <= time.time():
        raise HttpError(401, "Bad credentials")
    return token


def visible_repo(token, repo):
    """GitHub hides what a token may not see behind a 404."""
    found(repo)
    if token.workflow_of:
        visible = repo is token.workflow_of
    elif token.installation:
        in_scope = token.repos is None or repo in token.repos
        visible = repo.installation is token.installation and in_scope
    else:
        visible = repo.role_of(token.user) != "none"
    return found(repo if visible else None)


def allows(token, permission):
    name, level = permission.split(":")
    if token.is_integration:
        return LEVELS[token.permissions.get(name)] >= LEVELS[level]
    return level == "read" or not token.read_only


def require(token, permissions):
    """`permissions` reads "issues:write", or "issues:write|pull_requests:write" for either."""
    if not any(allows(token, each) for each in permissions.split("|")):
        caller = "integration" if token.is_integration else "personal access token"
        accepted = {
            "X-Accepted-GitHub-Permissions": permissions.replace(":", "=").replace("|", "; ")
        }
        raise HttpError(403, f"Resource not accessible by {caller}", accepted)


def can_push(token, repo):
    return token.is_integration or repo.role_of(token.user) in ("admin", "maintain", "write")


def require_push(token, repo):
    if not can_push(token, repo):
        raise HttpError(403, "Must have push access to repository")
