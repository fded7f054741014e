"""Collect the warnings and errors that tasks log, for the summary of a pass."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from triage.core.failure import InputError

# The fields of a log line that differ between the tries of one task.
_TIMING_FIELDS = ("seconds", "retry_in", "until")
Problems = dict[tuple[str, str], str]
"""Messages, by the kind of task (or else the event's name) and what it was about."""


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.problems: Problems = {}

    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, object] = getattr(record, "fields", {})
        subject = {name: value for name, value in fields.items() if name not in _TIMING_FIELDS}
        key = str(fields.get("task", record.msg)), repr(subject)
        if record.levelno < logging.WARNING:
            self.problems.pop(key, None)
        else:
            error = record.exc_info[1] if record.exc_info else fields.get("why")
            cause = error if isinstance(error, InputError | str) else repr(error)
            self.problems[key] = f"{record.msg}: {cause}" if error else record.msg


@contextmanager
def collecting_problems() -> Iterator[Problems]:
    """Yield what is logged in the block, without the failures of a task that then succeeds."""
    log, collector = logging.getLogger("triage"), _Collector()
    level = log.level
    log.addHandler(collector)
    log.setLevel(logging.INFO)
    try:
        yield collector.problems
    finally:
        log.removeHandler(collector)
        log.setLevel(level)
