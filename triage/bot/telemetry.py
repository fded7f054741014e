"""Write JSON log lines, and report to Sentry, which never gets text from a CI log."""

import json
import logging
import math
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from typing import Any

import sentry_sdk
from sentry_sdk.utils import BadDsn

from triage.core.failure import InputError
from triage.core.safe_text import safe_line

_LOG = logging.getLogger("triage")
_FRAME_FIELDS = ("filename", "function", "module", "lineno", "in_app")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": safe_line(record.getMessage()),
            **getattr(record, "fields", {"logger": record.name}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = safe_line(f"{type(error).__name__}: {error}")
            if not isinstance(error, InputError):
                frames = traceback.extract_tb(error.__traceback__)[-8:]
                line["stack"] = [f"{each.filename}:{each.lineno} {each.name}" for each in frames]
        return json.dumps(line, default=str)


def start(sentry_dsn: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _LOG.setLevel(logging.INFO)
    if not sentry_dsn:
        return
    try:
        sentry_sdk.init(
            sentry_dsn,
            release=f"ci-triage@{version('ci-triage')}",
            traces_sample_rate=1.0,
            # Integrations would add log lines, queries, URLs with signatures and request bodies.
            default_integrations=False,
            auto_enabling_integrations=False,
            before_send=_without_text,
        )
    except BadDsn:
        raise InputError("SENTRY_DSN is malformed") from None


def stop() -> None:
    sentry_sdk.flush(timeout=2)


def info(event: str, **fields: object) -> None:
    _LOG.info(event, extra={"fields": fields})


def warn(event: str, error: BaseException | None = None, **fields: object) -> None:
    _LOG.warning(event, exc_info=error, extra={"fields": fields})


def report_error(event: str, error: BaseException, **fields: object) -> None:
    """Log an error that a person should look into, and send it to Sentry."""
    _LOG.error(event, exc_info=error, extra={"fields": fields})
    sentry_sdk.capture_exception(error, tags={"event": event, "task": fields.get("task", "")})


@contextmanager
def traced(name: str, interval: timedelta | None) -> Iterator[None]:
    """Record a task as a Sentry trace and, if it has an interval, as a check-in of its monitor."""
    monitor = _monitor(name, interval) if interval else nullcontext()
    with sentry_sdk.isolation_scope():
        sentry_sdk.new_trace()
        with sentry_sdk.start_span(name=name, attributes={"sentry.op": "task"}), monitor:
            yield


def _monitor(name: str, interval: timedelta) -> sentry_sdk.monitor:
    """Return a monitor with its schedule, without which Sentry would not create it."""
    minutes = math.ceil(interval / timedelta(minutes=1))
    days, rest = divmod(minutes, 24 * 60)
    return sentry_sdk.monitor(
        f"triage-{name}",
        {
            "schedule": {
                "type": "interval",
                "value": minutes if rest else days,
                "unit": "minute" if rest else "day",
            },
            # A task waits its turn in a queue, and a rate limit can hold it up for an hour.
            "checkin_margin": min(minutes, 120),
        },
    )


def _without_text(event: Any, _: Any) -> Any:
    """Strip a Sentry event of messages and local variables, which can hold a CI log's text."""
    for error in event.get("exception", {}).get("values", ()):
        error["value"] = ""
        stack = error.get("stacktrace") or {}
        stack["frames"] = [
            {name: frame.get(name) for name in _FRAME_FIELDS} for frame in stack.get("frames", ())
        ]
    for name in ("breadcrumbs", "extra", "logentry", "message", "request", "user"):
        event.pop(name, None)
    return event
