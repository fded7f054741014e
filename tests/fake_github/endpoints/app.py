"""The App: registration, installations, tokens and its webhook."""

import json
import secrets
import time
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode

from tests.fake_github.clock import stamp
from tests.fake_github.messages import HttpError, Response, found
from tests.fake_github.payloads import accounts, repos
from tests.fake_github.routing import REPO, route
from tests.fake_github.state.accounts import LEVELS, Token

ALWAYS_SENT = {"installation", "installation_repositories"}


@route("POST", "/settings/apps/new", "nothing")
@route("POST", "/organizations/{org}/settings/apps/new", "nothing")
def submit_manifest(call, org=None):
    """The web form, outside the API. The person at the browser confirms at once."""
    manifest = json.loads(dict(parse_qsl(call.request.content.decode())).get("manifest", "{}"))
    hook = manifest.get("hook_attributes")
    if "url" not in manifest or "redirect_url" not in manifest:
        raise HttpError(422, "The manifest needs a url and a redirect_url")
    if hook is not None and ("url" not in hook or "//localhost" in hook["url"]):
        raise HttpError(422, "Hook url must be reachable over the public Internet")
    if ALWAYS_SENT & set(manifest.get("default_events", [])):
        raise HttpError(422, "Default events unsupported")
    state = {"state": call.query["state"]} if "state" in call.query else {}
    query = urlencode({"code": call.gh.manifest_code(manifest | {"organization": org})} | state)
    return Response(302, headers={"Location": f"{manifest['redirect_url']}?{query}"})


@route("POST", "/app-manifests/{code}/conversions", "nothing")
def convert_manifest(call, code):
    app = call.gh.app
    app.configure(found(call.gh.manifests.pop(code, None)))
    credentials = {
        "pem": app.private_key,
        "webhook_secret": app.webhook_secret,
        "client_secret": secrets.token_hex(20),
    }
    return Response(201, accounts.app(call.gh) | credentials)


@route("GET", "/app", "jwt")
def get_app(call):
    return accounts.app(call.gh) | {"installations_count": len(call.gh.installations)}


@route("GET", "/app/hook/config", "jwt")
def get_hook(call):
    url = call.gh.app.webhook_url
    return {"url": url, "content_type": "json", "insecure_ssl": "0", "secret": "********"}


@route("GET", "/app/hook/deliveries", "jwt")
def list_deliveries(call):
    cursor, wanted = call.number("cursor", float("inf")), call.query.get("status")
    attempts = [
        each
        for each in reversed(call.gh.delivered)
        if each.id < cursor
        and wanted in (None, "success" if 200 <= each.status < 400 else "failure")
    ]
    shown = attempts[: call.page_size]
    headers = {"Link": call.link("next", cursor=shown[-1].id)} if len(attempts) > len(shown) else {}
    return Response(200, [accounts.delivery_attempt(each) for each in shown], headers)


@route("POST", "/app/hook/deliveries/{delivery_id}/attempts", "jwt")
def redeliver(call, delivery_id):
    attempt = found({each.id: each for each in call.gh.delivered}.get(delivery_id))
    call.gh.outbox.append(attempt.delivery)
    return Response(202, {})


@route("GET", "/app/installations", "jwt")
def list_installations(call):
    return call.page(call.gh.installations.values(), accounts.installation)


def _installation(gh, installation_id):
    return found({each.id: each for each in gh.installations.values()}.get(installation_id))


@route("GET", "/app/installations/{installation_id}", "jwt")
def get_installation(call, installation_id):
    return accounts.installation(_installation(call.gh, installation_id))


@route("GET", REPO + "/installation", "jwt")
def get_repo_installation(call):
    return accounts.installation(found(found(call.repo).installation))


@route("POST", "/app/installations/{installation_id}/access_tokens", "jwt")
def create_token(call, installation_id):
    gh, asked = call.gh, call.json or {}
    installation = _installation(gh, installation_id)
    granted = installation.permissions
    permissions = {"metadata": "read"} | (asked.get("permissions") or granted)
    if any(LEVELS[level] > LEVELS[granted.get(name)] for name, level in permissions.items()):
        raise HttpError(422, "The permissions requested are not granted to this installation.")
    known = {key: repo for repo in installation.repos for key in (repo.id, repo.name)}
    chosen = [
        known.get(key) for key in asked.get("repositories", []) + asked.get("repository_ids", [])
    ]
    if None in chosen:
        raise HttpError(422, "There is at least one repository that is not accessible.")
    # The long, dotted form of token, which breaks code that expects 40 characters.
    secret = f"ghs_{gh.app.id}_" + ".".join(secrets.token_urlsafe(60) for _ in range(3))
    expires = int(time.time() + gh.token_lifetime)
    gh.tokens[secret] = Token(
        gh.app.bot, installation.budget, installation, permissions, chosen or None, expires
    )
    body = {
        "token": secret,
        "expires_at": stamp(datetime.fromtimestamp(expires, UTC)),
        "permissions": permissions,
        "repository_selection": "selected",
    }
    return Response(201, body)


@route("GET", "/installation/repositories", "token")
def list_installed_repos(call):
    token = call.token
    if not token.installation:
        raise HttpError(403, "You must authenticate with an installation access token")
    visible = [repo for repo in token.installation.repos if not token.repos or repo in token.repos]
    return call.page(visible, repos.repository, "repositories")


@route("GET", "/rate_limit", "token")
def get_rate_limit(call):
    core = call.token.budget.figures()
    search = core | {"limit": 30, "remaining": 30, "used": 0}
    return {"rate": core, "resources": {"core": core, "search": search}}
