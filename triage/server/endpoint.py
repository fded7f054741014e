"""The HTTP routes. GitHub never retries a webhook, so each is stored before the response."""

import hmac

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from triage.bot import telemetry
from triage.bot.events import HANDLERS
from triage.server.metrics import Metrics
from triage.server.request_body import read_body
from triage.store import workers
from triage.store.database import Database, StoreError
from triage.store.inbox import Inbox

_MAX_BODY_BYTES = 25 << 20


def signature(secret: bytes, body: bytes) -> str:
    return f"sha256={hmac.new(secret, body, 'sha256').hexdigest()}"


def endpoint(secret: bytes, database: Database, inbox: Inbox) -> Starlette:
    async def webhook(request: Request) -> Response:
        if (body := await read_body(request, _MAX_BODY_BYTES)) is None:
            return PlainTextResponse("The body is incomplete, or larger than GitHub sends.", 413)
        claimed = request.headers.get("x-hub-signature-256", "")
        if not hmac.compare_digest(claimed.encode(), signature(secret, body).encode()):
            return PlainTextResponse("The signature does not match the webhook secret.", 401)
        if not body.lstrip().startswith(b"{"):
            return PlainTextResponse("Set the webhook's content type to application/json.", 400)
        if (event := request.headers.get("x-github-event", "")) not in HANDLERS:
            return PlainTextResponse("Nothing to do.")
        await run_in_threadpool(inbox.add, event, body)
        return PlainTextResponse("Stored.", 202)

    def health(_: Request) -> Response:
        """Respond with 200 while events can be stored, even with no worker: they can wait."""
        inbox.check_writable()
        with database.reading() as connection:
            return JSONResponse({"status": "ok", "workers": len(workers.alive(connection))})

    def metrics(_: Request) -> Response:
        return Response(generate_latest(Metrics(database, inbox)), media_type=CONTENT_TYPE_LATEST)

    def on_error(_: Request, error: Exception) -> Response:
        telemetry.report_error("request failed", error)
        if isinstance(error, StoreError):
            return PlainTextResponse("The database is down or full.", 503)
        return PlainTextResponse("Error.", 500)

    routes = [
        Route("/webhook", webhook, methods=["POST"]),
        Route("/healthz", health),
        Route("/metrics", metrics),
    ]
    return Starlette(routes=routes, exception_handlers={StoreError: on_error, Exception: on_error})
